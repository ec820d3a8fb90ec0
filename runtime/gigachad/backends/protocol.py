"""The contract that every backend keeps."""

from collections.abc import Callable, Iterator, Sequence
from threading import Event
from typing import Protocol

from gigachad.core.errors import BackendError
from gigachad.core.request import Completion, Request

INSTRUCTION_SET = "instruction_set"
"""The part of a backend's fingerprint that names the processor, where rounding depends on it."""


class Backend(Protocol):
    """Creating one is cheap: nothing is fetched or loaded until it is needed."""

    repeatable: bool
    """The same request always gives the same text on one machine."""
    batch_invariant: bool
    """The text does not depend on which other requests are in flight."""

    def fingerprint(self) -> dict[str, str]:
        """What decides the text, by part: `weights`, `tokenizer`, `chat_template` and so on."""

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        """Yield (index, completion) as each request ends, and return soon after `cancel` is set.

        A fault in one request is a failed completion. `BackendError` fails all that remain.
        """

    def close(self) -> None:
        """Free memory and connections."""


def one_by_one(
    answer: Callable[[Request], Completion], requests: Sequence[Request], cancel: Event
) -> Iterator[tuple[int, Completion]]:
    """`generate`, for a backend that cannot batch."""
    for index, request in enumerate(requests):
        if cancel.is_set():
            return
        yield index, answer(request)


def complete(backend: Backend, requests: Sequence[Request]) -> list[Completion]:
    """Every completion, in the order of the requests. Any failure is raised."""
    done = dict(backend.generate(requests, Event()))
    completions = [done[index] for index in range(len(requests))]
    for completion in completions:
        if completion.error:
            raise BackendError(completion.error)
    return completions
