"""What was edited between two results, as a reader would want it: the text, and not its hash."""

import json
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Any

from msgspec.structs import fields

from gigachad.core.organ import Organ
from gigachad.results.changes import Changes
from gigachad.results.scores import Scores
from gigachad.results.wording import describe_changes

_MOST_LINES = 200
_DEFAULTS = {f.name: f.default for f in fields(Organ) if isinstance(f.default, str | float | int)}
_IN_RECIPE = (".prompt", ".decoding", ".precision", ".spec", ".candidates")


def edits_between(old: Scores, new: Scores, changed: Changes) -> list[dict[str, Any]]:
    """Each has a `name`, and the lines of a `diff` where both sides recorded the text."""
    before, after = (dict(_settings(side.recipe)) for side in (old, new))
    edits: list[dict[str, Any]] = []
    for name in dict.fromkeys([*before, *after]) if before and after else ():
        unset = _DEFAULTS.get(name.rpartition(".")[2]) if name.startswith("organs.") else None
        was, now = (_lines(side.get(name, unset)) for side in (before, after))
        if diff := list(islice(unified_diff(was, now, n=0, lineterm=""), 2, _MOST_LINES)):
            edits.append({"name": name, "diff": [line for line in diff if line[:2] != "@@"]})
    told = {edit["name"].removeprefix("organs.") for edit in edits}
    return edits + [
        {"name": describe_changes({name: values}), "diff": []}
        for name, values in changed.items()
        if not (name in told or (told and name.endswith(_IN_RECIPE)) or _moved(name, changed))
    ]


def _moved(name: str, changed: Changes) -> bool:
    """With an adapter, the model's parts go by the organ's name, and are no less the same."""
    values, part = changed[name], name.rpartition(".")[2]
    twins = (found for other, found in changed.items() if other.endswith(f".{part}"))
    return None in values and values[::-1] in twins


def _settings(recipe: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in recipe.items():
        if name == "organs" and isinstance(value, dict):
            for organ, table in value.items():
                keys = table.items() if isinstance(table, dict) else ()
                yield from ((f"organs.{organ}.{key}", setting) for key, setting in keys)
        else:
            yield name, value


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [line for item in items for line in _text(item).splitlines()]


def _text(item: Any) -> str:
    if isinstance(item, dict):
        item = {key: value for key, value in item.items() if value is not None}
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
