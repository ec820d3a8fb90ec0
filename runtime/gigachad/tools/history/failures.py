"""A trace's failed answers, as the rows of a suite that tests their repair."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from gigachad.core.task import Task
from gigachad.core.trace import read_trace
from gigachad.tools.history.cases import cases


def recorded_failures(paths: Iterable[Path]) -> tuple[list[Task], Counter[str]]:
    """One a task, so that no task counts twice; and by cause, the failures that are left out."""
    kept: dict[str, Task] = {}
    left_out: Counter[str] = Counter()
    for case in (case for path in paths for case in cases(read_trace(path))):
        task, first, result = case.task, case.node("organ"), case.result
        if task is None or first is None or first.verdict is None:
            continue
        if first.verdict.ok:
            if result and not result.organ_ok and not result.error:
                left_out["wrong only by the key, so no repair would start"] += 1
        elif (name := f"{task.route}:{task.default_id}") in kept:
            left_out["another failure on the same task"] += 1
        else:
            extra = task.extra | {"finish_reason": first.finish_reason, "kind": first.verdict.code}
            kept[name] = replace(task, output=first.output, extra=extra)
    return list(kept.values()), left_out
