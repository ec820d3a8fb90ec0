"""The user's own function as a model."""

import time
from copy import deepcopy
from pathlib import Path

from msgspec.structs import replace

from gigachad.backends.protocol import UNVERIFIED, Backend
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request
from gigachad.core.usercode import code_digest, load_object


class PythonBackend(Backend):
    """A function declares `repeatable` or `batch_invariant` as attributes of its own."""

    stand_in = True

    def __init__(self, model: Model) -> None:
        self._name = model.target
        self._function = load_object(model.target, Path(model.root))
        if not callable(self._function):
            raise GigachadError(f"{model.spec} is not a function")
        self.repeatable = bool(getattr(self._function, "repeatable", False))
        self.batch_invariant = bool(getattr(self._function, "batch_invariant", False))

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool | None, str]:
        return None, "is your own code (not imported)"

    def fingerprint(self) -> dict[str, str]:
        code = code_digest(self._name, self._function)
        return {"weights": UNVERIFIED, "function": self._name, "source": code}

    def answer(self, request: Request) -> Completion:
        started = time.perf_counter()
        # The function may edit what it is given, which the trace and other requests share.
        messages = [message.copy() for message in request.messages]
        schema = request.schema and deepcopy(request.schema)
        try:
            text = self._function(replace(request, messages=messages, schema=schema))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Such as a test's timeout, which a hung call has caused.
            return Completion.failed(f"{self._name} raised {type(error).__name__}: {error}")
        if isinstance(text, Completion):
            return text
        if not isinstance(text, str):
            return Completion.failed(f"{self._name} returned {type(text).__name__}, not text")
        return Completion(text, latency_ms=(time.perf_counter() - started) * 1000)
