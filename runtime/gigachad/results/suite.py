"""One suite's part of a trace, with a place for every result that was planned."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gigachad.core.records import RESCUE_SUITE, Fingerprint, Plan, Result
from gigachad.core.task import Task
from gigachad.core.trace import Trace

MISSING = "missing"


@dataclass(frozen=True)
class SuiteRun:
    plan: Plan
    fingerprint: Fingerprint
    model: str
    seed: int
    has_fallback: bool
    tasks: dict[str, Task]
    """Every task, selected or not."""
    results: dict[str, list[Result]]
    """By selected task, in run order. One that never arrived is a miss with the code `missing`."""

    @property
    def name(self) -> str:
        return self.plan.suite

    @property
    def full(self) -> bool:
        return self.results.keys() >= self.tasks.keys()

    @property
    def recorded_answers(self) -> bool:
        """Whether failed answers on file stand in for the organ, whose rate then means nothing."""
        return self.name == RESCUE_SUITE

    @cached_property
    def distinct(self) -> list[list[Result]]:
        """The results of each distinct task. Copies under other ids are more runs of one task."""
        inputs = Counter(task.input for task in self.tasks.values())
        groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for name, runs in self.results.items():
            task = self.tasks[name]
            groups[task.input, task.content if inputs[task.input] > 1 else ""] += runs
        return list(groups.values())

    def __iter__(self) -> Iterator[Result]:
        return (result for runs in self.results.values() for result in runs)


def suites_of(trace: Trace) -> list[SuiteRun]:
    return [_gather(trace, plan) for plan in trace.plans.values() if any(plan.runs.values())]


def is_error(result: Result) -> bool:
    return result.error is not None or result.code == "error"


def is_missing(result: Result) -> bool:
    return result.code == MISSING and not result.task_id


def is_rescue(result: Result) -> bool:
    return result.repair_attempted and result.ok and result.resolved_by in ("shim", "wound")


def _gather(trace: Trace, plan: Plan) -> SuiteRun:
    tasks = {task.id: task for task in plan.tasks}
    results = {
        name: [
            trace.results.get((plan.suite, name, run)) or _never_arrived(plan.suite, task, run)
            for run in sorted(set(plan.runs[name]))
        ]
        for name, task in tasks.items()
        if plan.runs.get(name)
    }
    fingerprint = trace.fingerprints.get(plan.suite) or Fingerprint(
        suite=plan.suite, parts={}, repeatable=False, organ_repeatable=False, instruction_set=""
    )
    has_fallback = (
        plan.fallback
        and plan.policy != "organ_only"
        and trace.header.fallback not in (None, "none")
    )
    return SuiteRun(
        plan, fingerprint, trace.header.model, trace.header.seed, has_fallback, tasks, results
    )


def _never_arrived(suite: str, task: Task, run: int) -> Result:
    return Result(
        suite=suite,
        task=task.id,
        run=run,
        task_id="",
        route=task.route or "",
        ok=False,
        code=MISSING,
        reason="the result never arrived",
        final="",
    )
