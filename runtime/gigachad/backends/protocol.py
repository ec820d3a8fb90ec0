"""The contract that every backend keeps."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from threading import Event

from msgspec.structs import replace

from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request
from gigachad.core.secrets import redacted

INSTRUCTION_SET = "instruction_set"
"""The part of a backend's fingerprint that names the processor, where rounding depends on it."""
UNVERIFIED = "unverified"
"""The `weights` of a model that is known by its name alone."""
_Call = Callable[[Request], Completion]


class Backend:
    """Subclass it, and write `answer` or, to batch, `generate`.

    Creating one is cheap: nothing is fetched or loaded until it is needed. Other code knows a
    backend only by what it declares here. All but the first two are read from the class.
    """

    repeatable = False
    """The same request always gives the same text on one machine."""
    batch_invariant = False
    """The text does not depend on which other requests are in flight."""
    pure = False
    """Nothing but a greedy request decides its text, so asking twice is a waste."""
    takes_precision = False
    takes_adapter = False
    has_logits = False
    """It has `chat`, `context`, `logits` and `score`."""
    has_likelihoods = False
    """It has `likelihoods` or, to batch, `weigh`."""
    remote = False
    """It only asks a service, so one xdist machine does for all."""
    stand_in = False
    """It runs no known model, so its figures are no evidence about one."""
    recorded = False
    """It has only the answers that were recorded, so no further runs can be drawn."""
    options: tuple[str, ...] = ()
    """The keys of a `[models]` table that it honours, in `model.options`."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool | None, str]:
        """For `gigachad doctor`, which downloads nothing and contacts no server: None if unsure."""
        return None, "was not examined"

    def fingerprint(self) -> dict[str, str]:
        """What decides the text, by part: `weights`, `tokenizer`, `chat_template` and so on."""
        return {"weights": UNVERIFIED}

    def exact_identity(self) -> str | None:
        """A hash of all else that decides a request's completion, which is then kept between runs.

        Only a backend that is repeatable and batch-invariant to the bit may give one.
        """
        return None

    def answer(self, request: Request) -> Completion:
        raise BackendError(f"{type(self).__name__} defines neither `answer` nor `generate`")

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        """Yield (index, completion) as each request ends, and return soon after `cancel` is set.

        A fault in one request is a failed completion. `BackendError` fails all that remain.
        """
        return self._in_turn("answer", self.answer, requests, cancel)

    def likelihoods(self, text: str, choices: Sequence[str]) -> Sequence[float]:
        """For each choice, the natural log of the probability that it comes next after `text`."""
        raise BackendError(f"{type(self).__name__} defines neither `likelihoods` nor `weigh`")

    def weigh(self, requests: Sequence[Request], cancel: Event) -> Iterator[tuple[int, Completion]]:
        """As `generate`, for requests with `choices`. Each completion has their `likelihoods`."""

        def weighed(request: Request) -> Completion:
            found = self.likelihoods(request.text, request.choices)
            return Completion("", likelihoods=tuple(map(float, found)))

        return self._in_turn("likelihoods", weighed, requests, cancel)

    def _in_turn(
        self, method: str, call: _Call, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        for index, request in enumerate(requests):
            if cancel.is_set():
                return
            yield index, self._attempt(f"{type(self).__name__}.{method}", call, request)

    def _attempt(self, name: str, call: _Call, request: Request) -> Completion:
        started = time.perf_counter()
        try:
            completion: object = call(request)
        except GigachadError:
            raise
        except Exception as error:
            return Completion.failed(f"{name} raised {type(error).__name__}: {error}")
        if not isinstance(completion, Completion) or not isinstance(completion.text, str):
            raise BackendError(f"{name} must return Completion(text), not {completion!r:.80}")
        if completion.latency_ms or self.recorded:
            return completion
        # Left at zero, the time would pass every gate on it.
        return replace(completion, latency_ms=(time.perf_counter() - started) * 1000)

    def close(self) -> None:
        """Free memory and connections."""


def respond(
    backend: Backend, requests: Sequence[Request], cancel: Event
) -> Iterator[tuple[int, Completion]]:
    """Send each request to `generate` or, if it has choices, to `weigh`."""
    if plain := [index for index, request in enumerate(requests) if not request.choices]:
        for place, completion in backend.generate([requests[index] for index in plain], cancel):
            yield plain[place], completion
    if weighed := [index for index, request in enumerate(requests) if request.choices]:
        if not backend.has_likelihoods:
            raise BackendError(f"{type(backend).__name__} gives no likelihoods")
        for place, completion in backend.weigh([requests[index] for index in weighed], cancel):
            yield weighed[place], _checked(completion, requests[weighed[place]])


def _checked(completion: Completion, request: Request) -> Completion:
    found, count = completion.likelihoods or (), len(request.choices)
    if completion.error or (len(found) == count and all(map(math.isfinite, found))):
        return completion
    return Completion.failed(f"{count} choices need {count} finite likelihoods, not {found!r:.80}")


def complete(backend: Backend, requests: Sequence[Request]) -> list[Completion]:
    """Every completion, in the order of the requests. Any failure is raised."""
    done = dict(respond(backend, requests, Event()))
    completions = [done[index] for index in range(len(requests))]
    for completion in completions:
        if completion.error:
            raise BackendError(redacted(completion.error))
    return completions
