"""`assertions`: all of a row's promptfoo assertions hold, with the meanings they have there."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from gigachad.core.errors import GigachadError, Refusal, SetupError
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import parse_json
from gigachad.scorers.exact import exact
from gigachad.scorers.pattern import regex
from gigachad.scorers.rubric import rubric

_MOST_OPENINGS = 200


def _version(root: Path, judge: str | None = None) -> str:
    return "1" if judge is None else f"1 {vars(rubric)['version'](judge, root)}"


@declare(version=_version, needs="assertions", local=("judge", "root"))
def assertions(output: str, task: Task, *, root: Path, judge: str | None = None) -> Score:
    def holds(assertion: dict[str, Any]) -> bool:
        kind, value = assertion["type"].removeprefix("not-"), assertion.get("value")
        if kind != "llm-rubric":
            is_so = _is_so(kind, value, output)
        elif judge is None:
            raise SetupError(
                "`llm-rubric` needs a model to judge: give the suite"
                ' scorers = [{ name = "assertions", judge = "MODEL" }]'
            )
        else:
            is_so = rubric(output, task, judge=judge, root=root, rubric=value).ok
        return is_so if kind == assertion["type"] else not is_so

    listed = task["assertions"]
    if not (failed := [one for one in listed if not holds(one)]):
        return Score(True)
    kind, value = failed[0]["type"], failed[0].get("value")
    reason = f"it fails {kind}" + ("" if value is None else f": {brief(value)}")
    return Score(False, 1 - len(failed) / len(listed), reason)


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
