"""Measuring what a suite's gates on drift and perplexity ask for, into the trace."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import open_backend
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.records import Drift, ModelDrift
from gigachad.core.request import Request
from gigachad.core.secrets import redacted
from gigachad.core.settings import Gates
from gigachad.pipeline.calls import model_of
from gigachad.pipeline.models import Models
from gigachad.pipeline.runner import Runner
from gigachad.probes.drift.meter import Meter, text_for
from gigachad.probes.drift.passages import Query, queries_of
from gigachad.probes.drift.reading import require_logits, require_one_tokenizer
from gigachad.probes.drift.recorded import described, differing_parts, parts_for, recorded_model
from gigachad.probes.perplexity import Text
from gigachad.results.drift_gates import wants_logits
from gigachad.results.scores import Scores
from gigachad.results.suite import SuiteRun


@contextmanager
def lending(models: Models) -> Iterator[Callable[[Model], Backend]]:
    """The run's own backends where they are in this process. Others are closed at the end."""
    with ExitStack() as opened:

        @cache
        def backend(model: Model) -> Backend:
            own = models.opened(model)
            if own and own.has_logits:
                return own
            return opened.enter_context(closing(open_backend(model)))

        yield backend


@dataclass
class _Group:
    """The routes that one model answers, and that one model answered in the baseline."""

    routes: list[str] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)


@dataclass(frozen=True)
class DriftProbe:
    runner: Runner
    meter: Meter
    calls: Sequence[tuple[str, Request]] = ()
    """What the tests asked, where they are ordinary ones."""

    def __call__(self, suite: SuiteRun, old: Scores | None) -> None:
        """Each model stands alone, so that unchanged organs cannot dilute a changed one."""
        limits = self.runner.models.config.gates.get(suite.name, Gates())
        if not (wants_logits(limits) and suite.is_whole):
            return
        groups: dict[tuple[Model, str], _Group] = defaultdict(_Group)
        for route, model, queries in self._asked(suite):
            if queries:
                group = groups[model, repr(old and parts_for(old.fingerprint, route))]
                group.routes.append(route)
                group.queries += queries
        found = [
            self._measure(suite, old, limits, model, group) for (model, _), group in groups.items()
        ]
        self.runner.writer.write(Drift(suite=suite.name, models=found))

    def _asked(self, suite: SuiteRun) -> Iterator[tuple[str, Model, list[Query]]]:
        models = self.runner.models
        if suite.plan.ordinary:
            yield "llm", model_of(models, suite.name), [Query(*call) for call in self.calls]
            return
        tasks = [suite.tasks[name] for name in suite.results]
        for route, organ in self.runner.routes[suite.name].items():
            yield route, models.model_for(organ), list(queries_of(organ, tasks))

    def _measure(
        self, suite: SuiteRun, old: Scores | None, limits: Gates, model: Model, group: _Group
    ) -> ModelDrift:
        meter, route = self.meter, group.routes[0]
        figures: dict[str, Any] = {}
        faults: dict[str, str] = {}

        def require_as_it_ran(purpose: str) -> None:
            require_logits(model, purpose)
            if differing_parts(parts_for(suite.fingerprint.parts, route), meter.backend(model)):
                raise GigachadError(f"{model.spec} is not here as it was when it answered")

        def changed_reference() -> Model | None:
            assert old is not None
            require_as_it_ran("this gate")
            try:
                reference = recorded_model(old, route, model, meter.backend)
                figures.update(reference=described(reference), unchanged=reference == model)
                if reference == model:
                    return None
                require_one_tokenizer(meter.backend(reference), meter.backend(model))
            except GigachadError:
                figures["reference_is_at_fault"] = True
                raise
            progress.show(f"{suite.name}: asking the baseline's model", always=True)
            return reference

        def perplexity(of: Model) -> float:
            found = meter.perplexity(of, text := self._text(suite))
            figures["perplexity_text"] = f"{found.tokens:,} tokens of {text.name}"
            return found.perplexity

        if old and limits.max_kl is not None:
            with _noting(faults, "max_kl"):
                if reference := changed_reference():
                    figures["divergence"] = meter.divergence([(reference, model, group.queries)])
        if old and limits.max_perplexity_growth is not None:
            with _noting(faults, "max_perplexity_growth"):
                if reference := changed_reference():
                    figures["reference_perplexity"] = perplexity(reference)
                    figures["perplexity"] = perplexity(model)
        if limits.max_perplexity is not None:
            with _noting(faults, "max_perplexity"):
                require_as_it_ran("this gate")
                figures["perplexity"] = perplexity(model)
        name = redacted(described(model))
        return ModelDrift(routes=tuple(group.routes), model=name, faults=faults, **figures)

    def _text(self, suite: SuiteRun) -> Text:
        inputs = [request.task for _, request in self.calls]
        inputs = inputs or [task.input for task in suite.plan.tasks]
        return text_for(self.runner.models.config, suite.name, inputs)


@contextmanager
def _noting(faults: dict[str, str], gate: str) -> Iterator[None]:
    """A figure that cannot be had is a red gate, and the run keeps its results."""
    try:
        yield
    except Exception as error:  # Such as no memory for a second model.
        kind = "" if isinstance(error, GigachadError) else f"{type(error).__name__}: "
        faults[gate] = redacted(f"{kind}{error}")
