"""Freezing the tasks that an organ always solves."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.task import Task
from gigachad.core.trace import Trace, read_trace


@dataclass(frozen=True)
class Candidates:
    solved: list[Task]
    tried: int
    """How many distinct tasks any of the traces ran."""


def always_solved(paths: Iterable[Path], suite: str | None = None) -> Candidates:
    """The tasks that every trace ran, and whose organ answer passed each time."""
    tasks: dict[str, Task] = {}
    solved_by_trace = []
    for path in paths:
        trace = read_trace(path)
        if suite is not None and suite not in trace.plans:
            raise GigachadError(f"{path}: {unknown('suite', suite, trace.plans)}")
        plans = [plan for name, plan in trace.plans.items() if suite in (None, name)]
        if plans and all(plan.ordinary for plan in plans):
            raise GigachadError(
                f"{path}: ordinary tests cannot be frozen in a task file; mark those that must"
                " hold with a suite whose table has must_pass = true"
            )
        solved: dict[str, bool] = {}
        for task, ok in _organ_passes(trace, suite):
            content = task.content
            tasks.setdefault(content, task)
            solved[content] = ok and solved.get(content, True)
        solved_by_trace.append(solved)
    kept = [task for key, task in tasks.items() if all(one.get(key) for one in solved_by_trace)]
    return Candidates(kept, len(tasks))


def _organ_passes(trace: Trace, suite: str | None) -> Iterator[tuple[Task, bool]]:
    """A planned run that left no result proves nothing, so it counts against its task."""
    failed = {(check.suite, check.task) for check in trace.checks}
    passed = set()
    for key, result in trace.results.items():
        if result.organ_ok and result.error is None and not result.leaks:
            passed.add(key)
        else:
            failed.add(key[:2])
    for name, plan in trace.plans.items():
        for task in plan.tasks if suite in (None, name) and not plan.ordinary else ():
            runs = plan.runs.get(task.id)
            if runs and not (plan.recorded_answers and task.output is not None):
                finished = all((name, task.id, run) in passed for run in runs)
                yield task, finished and (name, task.id) not in failed


def task_file(tasks: Iterable[Task]) -> str:
    """JSON Lines that load as the same tasks. Two suites may have used one id."""
    lines: dict[str, str] = {}
    for task in tasks:
        name = f"{task.id}-{task.content}" if task.id in lines else task.id
        row = msgspec.to_builtins(task)
        extra = row.pop("extra", {})
        row = {"id": name} | row | {key: extra[key] for key in extra if key not in row}
        lines[name] = json.dumps(row | {"id": name}, ensure_ascii=False) + "\n"
    return "".join(lines.values())
