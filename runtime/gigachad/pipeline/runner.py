"""Running suites through the pipeline, into one trace."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from gigachad import __version__
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.progress import progress
from gigachad.core.records import Fingerprint, Header, Plan, Result
from gigachad.core.request import Message
from gigachad.core.task import Task, task_id
from gigachad.core.trace import TraceWriter, now
from gigachad.pipeline.chains import Attempt
from gigachad.pipeline.conductance import ColdConductances, Conductances
from gigachad.pipeline.dispatch import UNSUPPORTED
from gigachad.pipeline.fingerprint import has_fallback_parts, take_fingerprint, with_fallback
from gigachad.pipeline.models import CHAT, Models
from gigachad.pipeline.resume import check_resumable, earlier_trace, set_aside
from gigachad.pipeline.scheduler import Scheduler, Steps
from gigachad.pipeline.scoring import Scorer
from gigachad.pipeline.steps import Subject

Store = Callable[[Fingerprint, str, str], Conductances]
"""From a fingerprint, a route and a task_id to that task's conductances."""


class Runner:
    """Creating one checks the models and starts the trace; `results` does the work."""

    def __init__(
        self,
        models: Models,
        plans: list[Plan],
        path: Path,
        *,
        seed: int = 0,
        resume: bool = False,
        retry: bool = False,
        cancel: Event | None = None,
        store: Store = lambda *_: ColdConductances(),
    ) -> None:
        self._models, self._plans, self._retry, self._store = models, plans, retry, store
        self._cancel = cancel or Event()
        self._scheduler = Scheduler(models, self._cancel)
        self._openings: dict[str, list[Message]] = {}
        self._routes = {plan.suite: self._organs(plan) for plan in plans}
        self._fingerprints = {
            plan.suite: take_fingerprint(models, plan, list(self._routes[plan.suite].values()))
            for plan in plans
        }
        header = Header(
            time=now(),
            version=__version__,
            profile=models.profile_name,
            model=models.main.spec,
            fallback=models.fallback.spec if models.fallback else None,
            seed=seed,
            overridden=models.is_overridden(plan.suite for plan in plans),
            organs=tuple(models.config.organs),
        )
        earlier = earlier_trace(path) if resume else None
        if earlier:
            check_resumable(earlier, header, plans, self._fingerprints, models)
        else:
            set_aside(path)
        self.writer = TraceWriter(path, header, earlier)
        for plan in plans:
            self.writer.write(plan)
            self.writer.write(self._fingerprints[plan.suite])

    def _organs(self, plan: Plan) -> dict[str, Organ]:
        config = self._models.config
        names = sorted({task.route or UNSUPPORTED for task in plan.tasks} - {UNSUPPORTED})
        suite = config.suites.get(plan.suite)
        if suite is None or suite.temperature is None:
            return {name: config.route(name) for name in names}
        return {name: replace(config.route(name), temperature=suite.temperature) for name in names}

    def results(self) -> Iterator[Result]:
        """Each result as it is reached, already traced."""
        total, done = sum(len(runs) for plan in self._plans for runs in plan.runs.values()), 0
        for plan in self._plans:
            if self._cancel.is_set():
                return
            cases = (self._steps(plan, task) for task in plan.tasks if task.id in plan.runs)
            for result in self._scheduler.run(cases, partial(self._note_model, plan)):
                self.writer.write(result)
                done += 1
                progress.show(f"{plan.suite}: {done} of {total} results")
                yield result

    def _note_model(self, plan: Plan, model: Model) -> None:
        if plan.fallback and model == self._models.fallback:
            fingerprint = self.writer.trace.fingerprints[plan.suite]
            if not has_fallback_parts(fingerprint):
                self.writer.write(with_fallback(fingerprint, self._models))

    def _steps(self, plan: Plan, task: Task) -> Steps:
        name = task_id(task.input)
        organ = self._routes[plan.suite].get(task.route or UNSUPPORTED)
        may_chat = plan.fallback and "organ_7b" not in task.skip_chains
        if organ is None or (organ.name == CHAT and not may_chat):
            yield from (_unsupported(plan, task, name, run) for run in plan.runs[task.id])
            return
        conductances = self._store(self._fingerprints[plan.suite], organ.name, name)
        subject = Subject(
            plan, self._models, self.writer, organ, task.without_key(), name, conductances
        )
        subject.openings = self._openings
        scorer = Scorer(task)
        for run in plan.runs[task.id]:
            attempt = Attempt(subject, run)
            yield from attempt.solve(retry=self._retry)
            yield scorer.result(attempt)

    def close(self) -> None:
        self._cancel.set()
        progress.clear()
        self._models.close()
        self.writer.close()


def _unsupported(plan: Plan, task: Task, name: str, run: int) -> Result:
    reason = "no route matches this request, and no fallback model is allowed to chat"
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
