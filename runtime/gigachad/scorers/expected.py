"""Comparing an answer with a task's `expected`, field by field."""

import re
from collections.abc import Iterator
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.parsing.strict import parse_json
from gigachad.parsing.think import drop_think


def decoded(value: Any) -> Any:
    """A spreadsheet holds every value as text: read it as JSON where it is JSON."""
    try:
        return parse_json(value) if isinstance(value, str) else value
    except Refusal:
        return value


def expected_fields(task: Task) -> dict[str, Any] | None:
    expected = decoded(task.expected)
    return expected if isinstance(expected, dict) else None


def field_matches(output: str, task: Task) -> dict[str, bool]:
    """For each expected field, whether the answer has it right. Empty where none is expected."""
    fields = expected_fields(task) or {}
    try:
        answer = parse_json(drop_think(output)) if fields else {}
    except Refusal:
        answer = None
    wrong = {fault.field for fault in _field_faults(answer, fields)}
    return {name: name not in wrong for name in fields}


def expected_verdict(output: str, task: Task) -> Verdict:
    if (fields := expected_fields(task)) is not None:
        return verdict_of(_field_faults(parse_json(output), fields))
    text = output.strip()
    if _matches(text, task.expected) or _matches(decoded(text), task.expected):
        return verdict_of([])
    return Verdict(False, "wrong_value", f"expected {brief(task.expected)}, got {brief(text)}")


def missing_phrases(output: str, task: Task) -> Iterator[Fault]:
    """On free-text routes, `expected` is a phrase, or a list of them, that the answer holds."""
    phrases = task.expected if isinstance(task.expected, list) else [task.expected]
    for phrase in phrases:
        if phrase is not None and not _holds(output.casefold(), str(phrase).casefold()):
            yield Fault("missing_phrase", f"the answer does not contain {brief(phrase)}")


def _holds(text: str, phrase: str) -> bool:
    """A word may take an ending, but "no" is not in "know", nor "42" in "420" or "42.5"."""
    pattern = re.escape(phrase)
    if re.match("[0-9]", phrase):
        pattern = rf"(?<![0-9])(?<![0-9][.,]){pattern}"
    elif re.match("[a-z]", phrase):
        pattern = rf"(?<![a-z]){pattern}"
    if re.match("[0-9]", phrase[-1:]):
        pattern += r"(?![0-9]|[.,]0*[1-9]|,0)"
    elif re.match("[a-z]", phrase[-1:]):
        pattern += r"(?:e?[sd]|ing)?(?![a-z])"
    return re.search(pattern, text) is not None


def _field_faults(answer: Any, fields: dict[str, Any]) -> Iterator[Fault]:
    given = answer if isinstance(answer, dict) else {}
    for name, expected in fields.items():
        if not isinstance(answer, dict) or (name not in given and expected is not None):
            yield Fault("missing_field", f"{name} is missing", name)
        elif not _matches(given.get(name), expected):
            reason = f"{name}: expected {brief(expected)}, got {brief(given.get(name))}"
            yield Fault("wrong_value", reason, name)


def _matches(value: Any, expected: Any) -> bool:
    """Fields that `expected` leaves out are free. True is not 1."""
    if isinstance(value, str):
        return isinstance(expected, str) and value.strip() == expected.strip()
    expected = decoded(expected)
    if isinstance(expected, dict):
        return isinstance(value, dict) and not any(_field_faults(value, expected))
    if isinstance(expected, list):
        same_length = isinstance(value, list) and len(value) == len(expected)
        return same_length and all(map(_matches, value, expected))
    return isinstance(value, bool) == isinstance(expected, bool) and value == expected
