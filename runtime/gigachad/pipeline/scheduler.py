"""Running many cases side by side, so that their requests reach a model together.

A case is a generator. It yields the questions that it needs answered, and is resumed once each has
been handed its completion. It may also yield a finished result.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched
from threading import Event

from msgspec.structs import replace

from gigachad.backends.protocol import respond
from gigachad.backends.registry import declares
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.records import Result
from gigachad.core.request import Completion, Request
from gigachad.core.secrets import redacted
from gigachad.pipeline.models import Models
from gigachad.pipeline.stored_answers import StoredAnswers

_CASES_AT_ONCE = 2048
"""Many times any backend's batch. Each case that waits takes several kilobytes."""


@dataclass(slots=True)
class Ask:
    model: Model
    request: Request
    receive: Callable[[Completion], None]
    """Called as soon as the completion arrives, so that it is traced before anything else."""
    recorded: Completion | None = None
    """What an interrupted run already generated for it."""


type Asking[T] = Generator[list[Ask], None, T]
type Steps = Generator[list[Ask] | Result, None, None]


@dataclass(slots=True)
class _Waiting:
    steps: Steps
    unanswered: int


class Scheduler:
    def __init__(self, models: Models, cancel: Event, stored: StoredAnswers | None) -> None:
        self._models, self._cancel = models, cancel
        self._respond = stored.respond if stored else respond
        self._is_pure = cache(partial(declares, trait="pure"))
        self._queues: dict[Model, list[tuple[Ask, _Waiting]]] = {}
        self._greedy: dict[tuple[Model, str], Completion] = {}
        self._broken: dict[Model, str] = {}

    def run(self, cases: Iterable[Steps], loading: Callable[[Model], None]) -> Iterator[Result]:
        """`loading` is told of each model before it is asked."""
        self._queues = {}  # An exception may have ended an earlier call.
        for window in batched(cases, _CASES_AT_ONCE):
            for steps in window:
                yield from self._resume(steps)
            yield from self._drain(loading)
            if self._cancel.is_set():
                return

    def _drain(self, loading: Callable[[Model], None]) -> Iterator[Result]:
        while self._queues and not self._cancel.is_set():
            # The fallback goes last, when as many requests as possible have gathered for it.
            model = min(self._queues, key=lambda model: model == self._models.fallback)
            queue = self._queues.pop(model)
            for index, completion in self._complete(model, [ask for ask, _ in queue], loading):
                ask, waiting = queue[index]
                ask.receive(completion)
                waiting.unanswered -= 1
                if not waiting.unanswered:
                    yield from self._resume(waiting.steps)

    def _resume(self, steps: Steps) -> Iterator[Result]:
        for step in steps:
            if isinstance(step, Result):
                yield step
                continue
            waiting = _Waiting(steps, len(step))
            for ask in step:
                self._queues.setdefault(ask.model, []).append((ask, waiting))
            return

    def _complete(
        self, model: Model, asks: list[Ask], loading: Callable[[Model], None]
    ) -> Iterator[tuple[int, Completion]]:
        keys = [self._reuse_key(ask) for ask in asks]
        for ask, key in zip(asks, keys, strict=True):
            if key and ask.recorded:
                self._greedy[model, key] = ask.recorded
        alike: dict[str | int, list[int]] = {}
        for index, (ask, key) in enumerate(zip(asks, keys, strict=True)):
            if ask.recorded:
                yield index, ask.recorded
            elif key and (model, key) in self._greedy:
                yield index, replace(self._greedy[model, key], reused=True)
            else:
                alike.setdefault(key or index, []).append(index)
        groups = list(alike.values())
        requests = [asks[first].request for first, *_ in groups]
        for number, completion in self._generate(model, requests, loading):
            first, *others = groups[number]
            if (key := keys[first]) and not completion.error:
                self._greedy[model, key] = completion
            yield first, completion
            yield from ((index, replace(completion, reused=True)) for index in others)

    def _reuse_key(self, ask: Ask) -> str | None:
        if ask.request.decoding.temperature == 0 and self._is_pure(ask.model.spec):
            return replace(ask.request, seed=0).key
        return None

    def _generate(
        self, model: Model, requests: list[Request], loading: Callable[[Model], None]
    ) -> Iterator[tuple[int, Completion]]:
        """Every request gets a completion. Once a model has broken, it is not waited for again."""
        unanswered = dict.fromkeys(range(len(requests)))
        if requests and model not in self._broken:
            try:
                loading(model)
                backend = self._models.backend(model)
                for index, completion in self._respond(backend, requests, self._cancel):
                    del unanswered[index]
                    yield index, _without_secrets(completion)
            except GigachadError as error:
                self._broken[model] = str(error)
            except Exception as error:  # Such as a library running out of memory.
                self._broken[model] = f"{model.spec}: {type(error).__name__}: {error}"
        if not self._cancel.is_set():
            cause = self._broken.get(model, f"{model.spec} gave no reply")
            yield from ((index, Completion.failed(redacted(cause))) for index in unanswered)


def _without_secrets(completion: Completion) -> Completion:
    return replace(completion, error=redacted(completion.error)) if completion.error else completion
