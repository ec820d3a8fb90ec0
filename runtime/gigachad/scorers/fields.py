"""`fields`: each field of the key matches. Fields that the key leaves out are free."""

from collections.abc import Sequence
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded, parse_json
from gigachad.scorers.keys import compared, require_flags
from gigachad.scorers.matching import Amount, Matcher, named


def expected_fields(task: Task) -> dict[str, Any] | None:
    expected = decoded(task.expected)
    return named(expected) if isinstance(expected, dict) else None


@declare(version=3, needs="expected")
def fields(
    output: str,
    task: Task,
    *,
    unordered: bool | Sequence[str] = False,
    tolerance: Amount = 0,
    relative_tolerance: Amount = 0,
    dates: bool = True,
) -> Score:
    require_flags(dates=dates)
    matcher = Matcher(unordered, tolerance, relative_tolerance, dates=dates)
    key = expected_fields(task)
    if key is None:
        answer = parse_json(output)
        return compared(matcher.matches(answer, task.expected), task.expected, answer)
    try:
        answer = parse_json(output)
        if not isinstance(answer, dict):
            raise Refusal("the answer is not a JSON object", "missing_field")
    except Refusal as refusal:
        return Score(False, 0, str(refusal), refusal.code, dict.fromkeys(key, False))
    given = named(answer)
    right = {name: matcher.field_matches(given, name, wanted) for name, wanted in key.items()}
    verdict = verdict_of(_fault(name, given, key[name]) for name in key if not right[name])
    share = sum(right.values()) / len(right) if right else 1
    return Score(verdict.ok, share, verdict.reason, verdict.code, right)


def _fault(name: str, given: dict[str, Any], wanted: Any) -> Fault:
    if name not in given:
        return Fault("missing_field", f"{name} is missing", name)
    return Fault("wrong_value", f"{name}: expected {brief(wanted)}, got {brief(given[name])}", name)
