"""`assertions`: all of a row's promptfoo assertions hold, with the meanings they have there."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import parse_json
from gigachad.scorers.exact import exact
from gigachad.scorers.pattern import regex

_MOST_OPENINGS = 200


@declare(version=1, needs="assertions")
def assertions(output: str, task: Task) -> Score:
    listed = task["assertions"]
    if not (failed := [one for one in listed if not _holds(one, output)]):
        return Score(True)
    kind, value = failed[0]["type"], failed[0].get("value")
    reason = f"it fails {kind}" + ("" if value is None else f": {brief(value)}")
    return Score(False, 1 - len(failed) / len(listed), reason)


def _holds(assertion: dict[str, Any], output: str) -> bool:
    kind = assertion["type"].removeprefix("not-")
    is_denied: bool = kind != assertion["type"]
    return _is_so(kind, assertion.get("value"), output) != is_denied


def _is_so(kind: str, value: Any, output: str) -> bool:
    if isinstance(value, str):
        value = unicodedata.normalize("NFC", value)
    if kind == "equals":
        return exact(output, Task("", expected=[value])).ok
    if kind == "regex":
        return regex(output, Task(""), pattern=value).ok
    if kind == "starts-with":
        return output.startswith(value)
    if kind in ("is-json", "contains-json"):
        from jsonschema import Draft202012Validator
        from referencing import Registry

        validator = Draft202012Validator(value or {}, registry=Registry())  # It fetches nothing.
        return any(map(validator.is_valid, _json_in(output, whole=kind == "is-json")))
    if not re.fullmatch("i?contains(-any|-all)?", kind):
        raise GigachadError(f"`assertions` has the unknown type {kind!r}")
    fold = str.lower if kind.startswith("i") else str
    phrases = value if isinstance(value, list) else [value]
    found = (fold(unicodedata.normalize("NFC", str(one))) in fold(output) for one in phrases)
    return any(found) if kind.endswith("-any") else all(found)


def _json_in(output: str, *, whole: bool) -> Iterator[Any]:
    if whole:
        with suppress(Refusal):
            yield parse_json(output)
        return
    for opening in islice(re.finditer(r'\{\s*["}]', output), _MOST_OPENINGS):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(output, opening.start())[0]
