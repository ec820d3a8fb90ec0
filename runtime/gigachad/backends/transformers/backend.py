"""A causal model of any architecture, on CUDA, MPS or the CPU."""

import gc
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from threading import Event
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from gigachad.backends.answer import GrowingAnswer
from gigachad.backends.grammar import Grammars
from gigachad.backends.local import LocalBackend
from gigachad.backends.question import Question, Tokens
from gigachad.backends.rounds import weigh_in_rounds
from gigachad.backends.transformers import loading
from gigachad.backends.transformers.batch import Batcher
from gigachad.backends.transformers.reader import CacheReader
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.progress import progress
from gigachad.core.request import Completion, Request

_CHUNK = 256
_BASES: WeakValueDictionary[str, Any] = WeakValueDictionary()
"""The models in memory, each for as long as a backend uses it, with any adapter or none."""


class TransformersBackend(LocalBackend):
    # torch chooses its kernels by the batch's shape, and promises no order of additions.
    repeatable = batch_invariant = False
    _older_formats = True

    @classmethod
    def obstacle(cls) -> str | None:
        return loading.obstacle()

    @classmethod
    def examine(cls, folder: Path) -> None:
        loading.read_config(folder)

    @cached_property
    def _tokenizer_folder(self) -> Path:
        return loading.tokenizer_folder(self._folder)

    @cached_property
    def _config(self) -> Any:
        return loading.read_config(self._folder).get_text_config()

    @property
    def context(self) -> int:
        """A recurrent model, or one with ALiBi, may state no limit."""
        stated = (
            getattr(self._config, key, 0) for key in ("max_position_embeddings", "max_seq_len")
        )
        return next((int(limit) for limit in stated if limit and limit > 0), sys.maxsize)

    @cached_property
    def _parts(self) -> dict[str, str]:
        parts = self._contents() | self._revision() | {"device": loading.device().type}
        version = import_module("transformers").__version__.split(".")[:2]
        return parts | {"engine": f"transformers {'.'.join(version)}"}

    def fingerprint(self) -> dict[str, str]:
        return self._parts

    @cached_property
    def _network(self) -> Any:
        parts = self._parts
        key = digest([str(self._folder), str(loading.device()), parts | {"adapter": ""}])
        if (base := _BASES.get(key)) is None:
            progress.show(f"loading {self.model.target}", always=True)
            base = loading.load_model(self._folder)
        network = loading.adapted(base, self._adapter) if self._adapter else base
        if not self._contents().items() <= parts.items():
            raise BackendError(f"{self._folder}: the model changed during this run; run again")
        _BASES[key] = self._base = base
        return network

    @cached_property
    def _batcher(self) -> Batcher:
        return Batcher(self._network, self.context)

    @cached_property
    def _grammars(self) -> Grammars:
        return Grammars(self.chat, self._config.vocab_size)

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        answers: dict[int, GrowingAnswer] = {}
        chat, vocabulary = self.chat, self._config.vocab_size
        for index, request in enumerate(requests):
            if cancel.is_set():
                return
            try:
                prompt = chat.prompt(request, self.context, vocabulary)
                rule = None if request.schema is None else self._grammars.start(request.schema)
                answers[index] = GrowingAnswer(request, prompt, chat, rule)
            except BackendError as error:
                yield index, Completion.failed(str(error))
        if not answers:
            return
        batcher = self._batcher
        for batch in batcher.batches(answers):
            if cancel.is_set():
                return
            with loading.explained(self._folder):
                batcher.run(list(batch.values()), cancel)
            yield from ((n, each.completion()) for n, each in batch.items() if each.finish_reason)

    @property
    def _limits(self) -> tuple[int, int]:
        return self.context, self._config.vocab_size

    def _weigh(
        self, opening: Tokens, questions: list[Question], cancel: Event
    ) -> Iterator[Question]:
        network = self._network
        with loading.explained(self._folder):
            reader = CacheReader(network, self.context, opening)
            yield from weigh_in_rounds(reader, questions, cancel)

    def logits(self, ids: list[int]) -> Iterator[NDArray[np.float32]]:
        if len(self.chat.readable(ids, self._config.vocab_size)) > self.context:
            raise BackendError(f"{len(ids)} tokens do not fit the context of {self.context}")
        if not ids:
            return
        torch, network = import_module("torch"), self._network
        with loading.explained(self._folder), torch.inference_mode():
            found = network(input_ids=torch.tensor([ids], device=network.device), use_cache=False)
        for chunk in found.logits[0].split(_CHUNK):
            yield chunk.float().cpu().numpy()

    def close(self) -> None:
        self.__dict__.pop("_batcher", None)
        if (network := self.__dict__.pop("_network", None)) is not None:
            kind = network.device.type
            del network, self._base
            gc.collect()
            if kind in ("cuda", "mps"):
                getattr(import_module("torch"), kind).empty_cache()
