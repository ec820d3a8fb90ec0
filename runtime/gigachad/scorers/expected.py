"""Comparing an answer with a task's `expected`, field by field."""

from collections.abc import Iterator
from typing import Any

from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded, parse_json


def expected_fields(task: Task) -> dict[str, Any] | None:
    expected = decoded(task.expected)
    return expected if isinstance(expected, dict) else None


@declare(version=1, needs="expected")
def fields(output: str, task: Task) -> Score:
    answer, key = parse_json(output), expected_fields(task)
    if key is None:
        return _whole(_matches(answer, task.expected), output, task)
    verdict = verdict_of(_field_faults(answer, key))
    right = {name: name not in verdict.fields for name in key}
    return Score(verdict.ok, reason=verdict.reason, code=verdict.code, fields=right)


@declare(version=1, needs="expected")
def exact(output: str, task: Task) -> Score:
    keys = task.expected if isinstance(task.expected, list) else [task.expected]
    return _whole(
        any(_matches(output, k) or _matches(decoded(output), k) for k in keys), output, task
    )


def _whole(ok: bool, output: str, task: Task) -> Score:
    return Score(ok, reason="" if ok else f"expected {brief(task.expected)}, got {brief(output)}")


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
