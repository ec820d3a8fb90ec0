"""Completions recorded in a trace, as a model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event

from gigachad.backends.checkpoint import file_digest
from gigachad.backends.protocol import Backend
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request
from gigachad.core.trace import read_trace, trace_path


class ReplayBackend(Backend):
    repeatable = batch_invariant = recorded = stand_in = remote = True
    has_likelihoods = True
    takes_precision = True  # So that the recorded command can be repeated as it was.

    def __init__(self, model: Model) -> None:
        self._path = _trace_of(model)
        self._recorded = {
            node.request: node.completion
            for node in read_trace(self._path).nodes.values()
            if node.request and not node.error
        }

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool, str]:
        found = _trace_of(model).is_file()
        return found, "is there" if found else "does not exist"

    def fingerprint(self) -> dict[str, str]:
        return {"weights": "replayed", "trace": file_digest(self._path)[:16]}

    def answer(self, request: Request) -> Completion:
        unrecorded = f"{self._path} did not record this request to {request.organ}"
        return self._recorded.get(request.key) or Completion.failed(unrecorded)

    def weigh(self, requests: Sequence[Request], cancel: Event) -> Iterator[tuple[int, Completion]]:
        return self.generate(requests, cancel)


def _trace_of(model: Model) -> Path:
    return trace_path(Path(model.resolve(model.target)))
