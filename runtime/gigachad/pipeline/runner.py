"""Running suites through the pipeline, into one trace."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from pathlib import Path
from threading import Event

from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.records import Draw, Fingerprint, Header, Plan, Result
from gigachad.core.request import Message
from gigachad.core.task import UNSUPPORTED, Task
from gigachad.core.trace import TraceWriter, now
from gigachad.core.version import VERSION
from gigachad.pipeline.chains import Attempt
from gigachad.pipeline.conductance import ColdConductances, Conductances
from gigachad.pipeline.fingerprint import has_fallback_parts, take_fingerprint, with_fallback
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models
from gigachad.pipeline.planning import organs_of, reaches_a_model
from gigachad.pipeline.resume import check_resumable, set_aside, unfinished_trace
from gigachad.pipeline.scheduler import Scheduler, Steps
from gigachad.pipeline.scoring import result_of
from gigachad.pipeline.served import require_another_fallback, resuming, with_served
from gigachad.pipeline.steps import Subject
from gigachad.pipeline.stored_answers import StoredAnswers

Store = Callable[[Fingerprint, str, str], Conductances]
"""From a fingerprint, a route and a task_id to that task's conductances."""


class Runner:
    """Creating one checks the models and starts the trace; `results` does the work."""

    def __init__(
        self,
        models: Models,
        plans: list[Plan],
        path: Path | Callable[[], Path],
        *,
        seed: int = 0,
        resume: bool = False,
        retry: bool = False,
        reuse: bool = False,
        cancel: Event | None = None,
        store: Store = lambda *_: ColdConductances(),
    ) -> None:
        self.models, self.cancel = models, cancel or Event()
        self._retry, self._store = retry, store
        self.stored = StoredAnswers() if reuse else None
        self._scheduler = Scheduler(models, self.cancel, self.stored)
        self._openings: dict[str, list[Message]] = {}
        self._reached: dict[tuple[str, str], tuple[int, Conductances | None]] = {}
        """By suite and task, how many runs are done, and the conductances that they left."""
        self.examiners = {plan.suite: Examiner(models.config, plan.suite) for plan in plans}
        self.routes = {plan.suite: organs_of(models.config, plan) for plan in plans}
        self._fingerprints = {
            plan.suite: take_fingerprint(models, plan, list(self.routes[plan.suite].values()))
            for plan in plans
        }
        asked = {spec: None for each in self._fingerprints.values() for spec in each.models}
        header = Header(
            time=now(),
            version=VERSION,
            profile=models.profile_name,
            model=", ".join(asked) or models.main.spec,
            fallback=models.fallback.spec if models.fallback else None,
            seed=seed,
            overridden=models.is_overridden(plan.suite for plan in plans),
            organs=tuple(models.config.organs),
        )
        path = path() if callable(path) else path  # So that a refused run leaves no folder.
        earlier = unfinished_trace(path) if resume else None
        if earlier:
            for suite in earlier.fingerprints.keys() & self.routes.keys():
                before, current = earlier.fingerprints[suite], self._fingerprints[suite]
                self._fingerprints[suite] = resuming(before, current, models, self.routes[suite])
            check_resumable(earlier, header, plans, self._fingerprints, models)
        else:
            set_aside(path)
        self.writer = TraceWriter(path, header, earlier)
        self._inherited = {name for name, node in self.writer.trace.nodes.items() if not node.error}
        self.reused = 0
        """How many completions came from the run that this one resumes."""
        for plan in plans:
            self.writer.write(plan)
            self.writer.write(self._fingerprints[plan.suite])

    def results(self) -> Iterator[Result]:
        """Each planned result that is not yet made, as it is reached, and already traced.

        It may be called again after `draw`, or after an exception has ended it.
        """
        plans = [self.writer.trace.plans[suite] for suite in self.routes]
        total = sum(len(runs) for plan in plans for runs in plan.runs.values())
        done = sum(count for count, _ in self._reached.values())
        for plan in plans:
            if self.cancel.is_set():
                return
            cases = (self._steps(plan, task) for task in plan.tasks if task.id in plan.runs)
            for result in self._scheduler.run(cases, partial(self._note_model, plan)):
                done += 1
                progress.show(f"{plan.suite}: {done} of {total} results")
                yield result

    def count_reused(self, node_ids: list[str]) -> None:
        self.reused += len(self._inherited.intersection(node_ids))

    def draw(self, suite: str, runs: int) -> None:
        """Plan this many runs in all, of each selected task."""
        self.writer.write(Draw(suite=suite, runs=runs))

    def _note_model(self, plan: Plan, model: Model) -> None:
        if plan.fallback and model == self.models.fallback:
            fingerprint = self.writer.trace.fingerprints[plan.suite]
            if not has_fallback_parts(fingerprint):
                self.writer.write(with_fallback(fingerprint, self.models))

    def _note_served(self, suite: str) -> None:
        """Add to the fingerprint the models that servers' replies have named."""
        fingerprints = self.writer.trace.fingerprints
        if named := with_served(fingerprints[suite], self.models, self.routes[suite]):
            self.writer.write(named)
        require_another_fallback(fingerprints[suite])

    def _steps(self, plan: Plan, task: Task) -> Steps:
        done, learnt = self._reached.get((plan.suite, task.id), (0, None))
        if not (runs := plan.runs[task.id][done:]):
            return
        organ, name = self.routes[plan.suite].get(task.route or UNSUPPORTED), task.default_id
        subject = None
        if organ and reaches_a_model(plan, organ, task):
            conductances = copy(learnt) or self._store(
                self._fingerprints[plan.suite], organ.name, name
            )
            examiner = self.examiners[plan.suite]
            subject = Subject(plan, self.models, self.writer, examiner, organ, task, conductances)
            subject.task_id, subject.openings = name, self._openings
        for count, run in enumerate(runs, done + 1):
            if subject is None:
                result = _unsupported(plan, task, name, run)
            else:
                attempt = Attempt(subject, run)
                yield from attempt.solve(retry=self._retry)
                self._note_served(plan.suite)
                result = result_of(attempt, task)
                self.count_reused(attempt.recalled)
            self.writer.write(result)
            learnt = copy(subject.conductances) if subject else None
            self._reached[plan.suite, task.id] = count, learnt
            yield result

    def close(self) -> None:
        self.cancel.set()
        progress.clear()
        self.models.close()
        self.writer.close()


def _unsupported(plan: Plan, task: Task, name: str, run: int) -> Result:
    reason = "no route matches this request, and no fallback model is allowed to take it"
    return Result(
        suite=plan.suite,
        task=task.id,
        run=run,
        task_id=name,
        route=UNSUPPORTED,
        ok=False,
        code=UNSUPPORTED,
        reason=reason,
        final="",
        failures={"dispatch": reason},
    )
