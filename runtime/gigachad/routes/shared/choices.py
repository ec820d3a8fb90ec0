"""Answers that are one name from a list."""

from collections.abc import Collection

from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import PASS, Verdict


def one_of(output: str, known: Collection[str], what: str) -> Verdict:
    if output in known:
        return PASS
    return Verdict(False, "unknown_choice", f"{brief(output)} is not {what}")


@declare(version=1, needs="expected")
def same_name(output: str, task: Task) -> Verdict:
    """As text, even where it reads as JSON: the id 1 is not 1.0."""
    keys = task.expected if isinstance(task.expected, list) else [task.expected]
    if output in (str(key).strip() for key in keys):
        return PASS
    return Verdict(False, "wrong_choice", f"expected {brief(task.expected)}, got {brief(output)}")
