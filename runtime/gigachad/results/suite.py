"""One suite's part of a trace, with a place for every result that was planned."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gigachad.core.records import Fingerprint, ModelDrift, Plan, Result
from gigachad.core.task import Task
from gigachad.core.trace import Trace

MISSING = "missing"


@dataclass(frozen=True)
class SuiteRun:
    plan: Plan
    fingerprint: Fingerprint
    models: tuple[str, ...]
    overridden: bool
    seed: int
    has_fallback: bool
    tasks: dict[str, Task]
    """Every task, selected or not."""
    results: dict[str, list[Result]]
    """By selected task, in run order. One that never arrived is a miss with the code `missing`."""
    drift: list[ModelDrift]
    """Empty unless a gate had it measured."""

    @property
    def name(self) -> str:
        return self.plan.suite

    @property
    def full(self) -> bool:
        return self.results.keys() >= self.tasks.keys() and not self.plan.unseen

    @cached_property
    def recorded_answers(self) -> bool:
        """Whether failed answers on file stand in for the organ, whose rate then means nothing."""
        recorded = (task.output is not None for task in self.plan.tasks)
        return self.plan.recorded_answers and all(recorded)

    @property
    def is_noisy(self) -> bool:
        return self.fingerprint.samples or not self.fingerprint.repeatable

    @property
    def is_whole(self) -> bool:
        return not any(is_error(result) or is_missing(result) for result in self)

    @property
    def can_draw(self) -> bool:
        return self.fingerprint.can_draw and self.has_rate_gates

    @cached_property
    def has_rate_gates(self) -> bool:
        """Where every case must pass and only the organ answers, only a score could add a thing."""
        if not (self.plan.must_pass and self.plan.policy == "organ_only"):
            return True
        return any(result.ok and min(result.scores.values(), default=1) < 1 for result in self)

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
    return [suite_in(trace, name) for name, plan in trace.plans.items() if any(plan.runs.values())]


def is_error(result: Result) -> bool:
    return result.error is not None or result.code == "error"


def is_missing(result: Result) -> bool:
    return result.code == MISSING and not result.task_id


def needed_repair(result: Result) -> bool:
    """A right answer that failed its check is not there to be rescued."""
    return result.repair_attempted and not result.organ_ok


def is_rescue(result: Result) -> bool:
    return needed_repair(result) and result.ok and result.resolved_by in ("shim", "wound")


def suite_in(trace: Trace, suite: str) -> SuiteRun:
    plan, header = trace.plans[suite], trace.header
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
    models = fingerprint.models or (header.model,)
    drift = trace.drifts[suite].models if suite in trace.drifts else []
    about = (header.overridden, header.seed, has_fallback)
    return SuiteRun(plan, fingerprint, models, *about, tasks, results, drift)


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
