"""Judging one answer: the steps that every route shares, then the route's own verifier."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from gigachad.checks.declared import run_declared
from gigachad.checks.fingerprints import fingerprint
from gigachad.config import load_config
from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.parsing.think import drop_think

__all__ = ["MAX_CHARACTERS", "fingerprint", "judge", "verify"]

MAX_CHARACTERS = 2_000_000
_REPORTS_SHAPE = "gigachad.routes.ariz.check:"


def verify(route: str, output: str, task: str | Mapping[str, Any] | Task) -> Verdict:
    """Judge `output` as an answer to `task`: the input text, a task row, or a Task."""
    if not isinstance(output, str):
        raise GigachadError(f"the output must be text, not {type(output).__name__}")
    return judge(load_config().route(route), output, _as_task(task))


def judge(organ: Organ, output: str, task: Task, finish_reason: str = "stop") -> Verdict:
    """Raises for a broken sandbox or a broken verifier, and never because of the output."""
    try:
        return run_declared(_answer_in(output, finish_reason), task, organ)
    except Refusal as refusal:
        verdict = Verdict(False, refusal.code, str(refusal))
        reports_shape = (organ.verifier or "").startswith(_REPORTS_SHAPE)
        return replace(verdict, shape=False) if reports_shape else verdict


def _answer_in(output: str, finish_reason: str) -> str:
    if len(output) > MAX_CHARACTERS:
        raise Refusal(f"the answer is over {MAX_CHARACTERS:,} characters", "too_large")
    if finish_reason == "length":
        raise Refusal("the answer was cut off at the token limit", "truncated")
    answer = drop_think(output)
    if not answer.strip():
        raise Refusal("the answer is empty", "empty")
    return answer


def _as_task(task: str | Mapping[str, Any] | Task) -> Task:
    if isinstance(task, Task):
        return task
    if isinstance(task, str):
        return Task(task)
    if not isinstance(task, Mapping):
        raise GigachadError(f"a task is text or a row with an `input`, not {type(task).__name__}")
    known = set(Task.__struct_fields__) - {"extra"}
    row = {key: value for key, value in task.items() if key in known and value is not None}
    row["id"] = str(row.get("id", ""))
    row["extra"] = {str(key): value for key, value in task.items() if key not in known}
    if isinstance(row.get("input"), dict | list):
        row["input"] = msgspec.json.encode(row["input"]).decode()
    try:
        return msgspec.convert(row, Task)
    except msgspec.ValidationError as error:
        raise GigachadError(f"bad task row: {error}") from None
