"""The user's own function as a model."""

import inspect
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event

from gigachad.backends.checkpoint import file_digest
from gigachad.backends.protocol import one_by_one
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request
from gigachad.core.usercode import load_object


class PythonBackend:
    """A function declares `repeatable` or `batch_invariant` as attributes of its own."""

    def __init__(self, model: Model) -> None:
        self._name = model.target
        self._function = load_object(model.target, Path(model.root))
        if not callable(self._function):
            raise GigachadError(f"{model.spec} is not a function")
        self.repeatable = bool(getattr(self._function, "repeatable", False))
        self.batch_invariant = bool(getattr(self._function, "batch_invariant", False))

    def fingerprint(self) -> dict[str, str]:
        source = getattr(inspect.getmodule(self._function), "__file__", None)
        code = file_digest(Path(source))[:16] if source else ""
        return {"weights": "unverified", "function": self._name, "source": code}

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        return one_by_one(self._call, requests, cancel)

    def _call(self, request: Request) -> Completion:
        started = time.perf_counter()
        try:
            text = self._function(request)
        except (Exception, SystemExit) as error:
            return Completion.failed(f"{self._name} raised {type(error).__name__}: {error}")
        if isinstance(text, Completion):
            return text
        if not isinstance(text, str):
            return Completion.failed(f"{self._name} returned {type(text).__name__}, not text")
        return Completion(text, latency_ms=(time.perf_counter() - started) * 1000)

    def close(self) -> None:
        pass


create = PythonBackend
