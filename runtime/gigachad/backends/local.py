"""What the backends that load a model's own files have in common."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import NDArray

from gigachad.backends import checkpoint, hub
from gigachad.backends.adapter import adapter_for, read_adapter
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.protocol import Backend
from gigachad.backends.question import Question, Tokens
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request


class LocalBackend(Backend):
    takes_adapter = has_logits = has_likelihoods = True
    _older_formats = False
    """It also reads pickled weights, and tokenizers that have no `tokenizer.json`."""

    @classmethod
    def obstacle(cls) -> str | None:
        """Why no model at all can run here."""
        return None

    @classmethod
    def examine(cls, folder: Path) -> None:
        """Refuse, from its `config.json` alone, a model that cannot run."""
        raise NotImplementedError

    def logits(self, ids: list[int]) -> Iterator[NDArray[np.float32]]:
        """The logits after each token, a chunk of positions at a time."""
        raise NotImplementedError

    @property
    def _limits(self) -> tuple[int, int]:
        """The context and the vocabulary, in tokens."""
        raise NotImplementedError

    def _weigh(
        self, opening: Tokens, questions: list[Question], cancel: Event
    ) -> Iterator[Question]:
        """Yield each question, all of which have this opening, once its `totals` are complete."""
        raise NotImplementedError

    def weigh(self, requests: Sequence[Request], cancel: Event) -> Iterator[tuple[int, Completion]]:
        groups: dict[Tokens, list[Question]] = {}
        chat, limits = self.chat, self._limits
        openings = cache(chat.encode_text)
        for index, request in enumerate(requests):
            if cancel.is_set():
                return
            try:
                question = Question(index, request, chat, openings)
                question.require_room(chat, *limits)
            except BackendError as error:
                yield index, Completion.failed(str(error))
            else:
                groups.setdefault(question.opening, []).append(question)
        for opening, questions in groups.items():
            if cancel.is_set():
                return
            for question in self._weigh(opening, questions, cancel):
                yield question.index, question.completion()

    @cached_property
    def _folder(self) -> Path:
        if cause := self.obstacle():  # Say so before fetching gigabytes.
            raise BackendError(f"the {self.model.kind} backend cannot run: {cause}")
        name = self.model.resolve(self.model.target)
        return checkpoint.locate(name, examine=self.examine, older_formats=self._older_formats)

    @cached_property
    def _adapter(self) -> Path | None:
        return adapter_for(self._folder, self.model.adapter_folder)

    @property
    def _tokenizer_folder(self) -> Path:
        return self._folder

    @cached_property
    def chat(self) -> ChatTokenizer:
        return ChatTokenizer(self._tokenizer_folder)

    def _contents(self) -> dict[str, str]:
        return checkpoint.fingerprint(
            self._folder, self._adapter, self._tokenizer_folder, pickles=self._older_formats
        )

    def _revision(self) -> dict[str, str]:
        return {"revision": commit} if (commit := hub.revision_of(self._folder)) else {}

    def score(self, ids: list[int]) -> float:
        """The summed negative log-likelihood of every token but the first."""
        total, done = 0.0, 1
        for logits in self.logits(ids[:-1]):
            self.chat.readable(ids, logits.shape[1])
            logits -= logits.max(axis=1, keepdims=True)
            actual = logits[np.arange(len(logits)), ids[done : done + len(logits)]]
            total += float(np.sum(np.log(np.exp(logits).sum(axis=1)) - actual, dtype=np.float64))
            done += len(logits)
        if not math.isfinite(total):
            raise BackendError(f"{self._folder}: the logits are NaN or infinite")
        return total

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool | None, str]:
        if model.adapter_folder:
            read_adapter(model.adapter_folder)
        name, obstacle = model.resolve(model.target), cls.obstacle()
        folder = checkpoint.on_disk(name, older_formats=cls._older_formats)
        if obstacle:
            return False, f"cannot run: {obstacle}"
        if folder:
            return True, cls(model)._describe()
        repository = checkpoint.repository(name)
        if started := repository.cached():
            cls.examine(started)
        return None, f"{_how_to_fetch(repository)}; it was not examined"

    def weight_bytes(self) -> int:
        """The size of the files that the engine runs from."""
        files = checkpoint.weight_files(self._folder, pickles=self._older_formats)
        files += [self._adapter / checkpoint.ADAPTER_FILES[1]] if self._adapter else []
        return sum(path.stat().st_size for path in files)

    def _describe(self) -> str:
        if self._adapter:
            read_adapter(self._adapter)
        files = checkpoint.weight_files(self._folder, pickles=self._older_formats)
        checkpoint.tensor_places([path for path in files if path.suffix == ".safetensors"])
        self.chat.encode([{"role": "user", "content": "Hello"}])
        return f"is on disk ({sum(path.stat().st_size for path in files) / 1e9:.1f} GB)"


def _how_to_fetch(repository: hub.Repository) -> str:
    """The size goes by the number of weights that a name such as `Qwen2.5-7B` gives."""
    size, pin = "", f" --revision {repository.revision}" if repository.revision else ""
    if found := re.search(r"-(\d+(?:\.\d+)?)([MB])\b", repository.name):
        billions = float(found[1]) / (1000 if found[2] == "M" else 1)
        size = f" (about {2 * billions:.1f} GB at 16 bits)"
    return f"will be fetched on first need{size}; now: hf download {repository.name}{pin}"
