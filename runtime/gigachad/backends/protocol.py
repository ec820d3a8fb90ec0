"""The contract that every backend keeps."""

import time
from collections.abc import Iterator, Sequence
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

    def answer(self, request: Request) -> Completion:
        raise BackendError(f"{type(self).__name__} defines neither `answer` nor `generate`")

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        """Yield (index, completion) as each request ends, and return soon after `cancel` is set.

        A fault in one request is a failed completion. `BackendError` fails all that remain.
        """
        for index, request in enumerate(requests):
            if cancel.is_set():
                return
            yield index, self._attempt(request)

    def _attempt(self, request: Request) -> Completion:
        name, started = f"{type(self).__name__}.answer", time.perf_counter()
        try:
            completion: object = self.answer(request)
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


def complete(backend: Backend, requests: Sequence[Request]) -> list[Completion]:
    """Every completion, in the order of the requests. Any failure is raised."""
    done = dict(backend.generate(requests, Event()))
    completions = [done[index] for index in range(len(requests))]
    for completion in completions:
        if completion.error:
            raise BackendError(redacted(completion.error))
    return completions
