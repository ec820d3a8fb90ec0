"""Completions recorded in a trace, as a model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event

from gigachad.backends.checkpoint import file_digest
from gigachad.backends.protocol import one_by_one
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request
from gigachad.core.trace import read_trace, trace_path


class ReplayBackend:
    repeatable = True
    batch_invariant = True

    def __init__(self, model: Model) -> None:
        self._path = trace_path(Path(model.resolve(model.target)))
        self._recorded = {
            node.request: node.completion
            for node in read_trace(self._path).nodes.values()
            if node.request and not node.error
        }

    def fingerprint(self) -> dict[str, str]:
        return {"weights": "replayed", "trace": file_digest(self._path)[:16]}

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        return one_by_one(self._look_up, requests, cancel)

    def _look_up(self, request: Request) -> Completion:
        unrecorded = f"{self._path} did not record this request to {request.organ}"
        return self._recorded.get(request.key) or Completion.failed(unrecorded)

    def close(self) -> None:
        pass


create = ReplayBackend
