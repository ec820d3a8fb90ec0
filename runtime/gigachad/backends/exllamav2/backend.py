"""A model and one adapter, over weights that its other adapters share."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from threading import Event, Lock

import numpy as np
from numpy.typing import NDArray

from gigachad.backends import checkpoint
from gigachad.backends.exllamav2 import library, loading
from gigachad.backends.exllamav2.engine import Engine
from gigachad.backends.local import LocalBackend
from gigachad.backends.question import Question, Tokens
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.request import Completion, Request

_engines: dict[str, Engine] = {}
"""The loaded models, by their contents."""
_engines_lock = Lock()


class ExLlamaBackend(LocalBackend):
    # Quantised products add with atomics and are tuned by timing, so rounding varies.
    repeatable = batch_invariant = False
    _held: str | None = None

    @cached_property
    def context(self) -> int:
        with library.explained(self._folder):
            return loading.context_of(self._folder)

    @classmethod
    def obstacle(cls) -> str | None:
        return library.obstacle()

    @classmethod
    def examine(cls, folder: Path) -> None:
        with library.explained(folder):
            loading.refuse_unknown(folder)

    def fingerprint(self) -> dict[str, str]:
        parts = self._contents() | self._revision()
        return parts | {"engine": f"exllamav2 {library.load().__version__}"}

    def _engine(self) -> Engine:
        with _engines_lock:
            if self._held is None:
                contents = digest(checkpoint.fingerprint(self._folder))
                if contents not in _engines:
                    _engines[contents] = Engine(self._folder, self.chat)
                _engines[contents].users += 1
                self._held = contents
            return _engines[self._held]

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        if requests and not cancel.is_set():
            yield from self._engine().generate(requests, self._adapter, cancel)

    @property
    def _limits(self) -> tuple[int, int]:
        return self.context, self._engine().vocabulary

    def _weigh(
        self, opening: Tokens, questions: list[Question], cancel: Event
    ) -> Iterator[Question]:
        return self._engine().weigh(opening, questions, self._adapter, cancel)

    def logits(self, ids: list[int]) -> Iterator[NDArray[np.float32]]:
        """Arrays of [positions, vocabulary], a chunk of positions at a time."""
        for chunk in self._engine().logits(ids, self._adapter):
            yield chunk.cpu().numpy()

    def score(self, ids: list[int]) -> float:
        """The summed negative log-likelihood of every token but the first."""
        total, done = 0.0, 1
        for chunk in self._engine().logits(ids[:-1], self._adapter):
            targets = ids[done : done + len(chunk)]
            total -= chunk.log_softmax(-1)[range(len(chunk)), targets].double().sum().item()
            done += len(chunk)
        if not math.isfinite(total):
            raise BackendError(f"{self._folder}: the logits are NaN or infinite in 16-bit floats")
        return total

    def close(self) -> None:
        with _engines_lock:
            if self._held is not None:
                _engines[self._held].users -= 1
                if not _engines[self._held].users:
                    _engines.pop(self._held).unload()
                self._held = None
