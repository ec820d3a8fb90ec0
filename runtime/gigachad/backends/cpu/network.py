"""A converted model in memory, and the caches that it reads and writes in place."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from gigachad.backends.cpu import attention
from gigachad.backends.cpu.architecture import Architecture, Floats
from gigachad.backends.cpu.builder import open_session, thread_count
from gigachad.backends.cpu.graph import EMBEDDINGS_NAME, GRAPH_NAME
from gigachad.core.errors import BackendError

CHUNK_TOKENS = 256
"""How much of a long prompt is read in one step, which bounds memory and the wait to cancel."""
LONG = 2 * CHUNK_TOKENS
_SESSIONS: WeakValueDictionary[tuple[Path, int], Any] = WeakValueDictionary()


class Cache:
    """Keys and values for some sequences: two arrays a layer, a slot for each sequence."""

    def __init__(self, shape: Architecture, slots: int = 1, length: int = 0) -> None:
        self._shape = shape
        self.arrays = [
            np.zeros(dimensions, np.float32)
            for dimensions in attention.cache_shapes(shape, slots, length) * shape.num_hidden_layers
        ]

    @property
    def slots(self) -> int:
        return len(self.arrays[0])

    @property
    def length(self) -> int:
        return int(self.arrays[0].shape[-2])

    def fit(self, slots: int, length: int) -> None:
        """Resize if need be. Every step reads the whole length, so spare length is given up."""
        length += -length % attention.CACHE_STEP
        if slots <= self.slots and length <= self.length <= length + attention.CACHE_STEP:
            return
        kept_slots, kept = min(slots, self.slots), min(length, self.length)
        shapes = attention.cache_shapes(self._shape, slots, length)
        for index, old in enumerate(self.arrays):
            self.arrays[index] = new = np.zeros(shapes[index % 2], np.float32)
            new[:kept_slots, ..., :kept, :] = old[:kept_slots, ..., :kept, :]

    def copy_slot(self, slot: int, source: "Cache", source_slot: int, length: int) -> None:
        for mine, theirs in zip(self.arrays, source.arrays, strict=True):
            mine[slot, ..., :length, :] = theirs[source_slot, ..., :length, :]


class Prefix:
    """The keys and values of the tokens that a whole batch starts with."""

    def __init__(self, cache: Cache, length: int) -> None:
        self.length = length
        layers = zip(cache.arrays[0::2], cache.arrays[1::2], strict=True)
        self.arrays = [array for pair in layers for array in attention.as_prefix(*pair, length)]


class Network:
    """Those of one folder share its weights in memory, and differ only in `adapter`."""

    def __init__(self, folder: Path, shape: Architecture, adapter: dict[str, Floats]) -> None:
        self.folder, self.shape, self._adapter = folder, shape, adapter
        try:
            key = folder, thread_count()
            self._session = _SESSIONS.get(key) or open_session(str(folder / GRAPH_NAME))
            _SESSIONS[key] = self._session
            self._embeddings = np.load(folder / EMBEDDINGS_NAME, mmap_mode="r")
        except Exception as error:
            raise BackendError(
                f"cannot load {folder}: {error}; `gigachad cache clear` converts it afresh"
            ) from None
        self.no_prefix = Prefix(Cache(shape), 0)
        layers = range(shape.num_hidden_layers)
        self._cache_names = [f"{name}.{n}" for n in layers for name in attention.STATE[:2]]
        self._prefix_names = [f"{name}.{n}" for n in layers for name in attention.STATE[2:]]

    def forward(
        self,
        tokens: ArrayLike,
        starts: ArrayLike,
        cache: Cache,
        prefix: Prefix,
        wanted: ArrayLike,
        *,
        alone: bool = False,
        forest: attention.Forest | None = None,
    ) -> Floats:
        """Write a row of tokens into each leading slot, from that slot's start.

        Returns the logits after the `wanted` tokens, which are counted across the rows.
        """
        tokens, starts = np.asarray(tokens), np.asarray(starts, np.int64)
        slots, width = tokens.shape
        feeds = attention.step_feeds(
            self.shape, starts, width, cache.length, prefix.length, alone=alone, forest=forest
        )
        feeds["hidden"] = np.asarray(self._embeddings[tokens.ravel()])
        feeds["wanted"] = np.asarray(wanted, np.int64)
        feeds |= zip(self._prefix_names, prefix.arrays, strict=True)
        binding = self._session.io_binding()
        for name, array in (feeds | self._adapter).items():
            binding.bind_cpu_input(name, array)
        for name, array in zip(self._cache_names, cache.arrays, strict=True):
            memory = ("cpu", 0, np.float32, (slots, *array.shape[1:]), array.ctypes.data)
            binding.bind_input(name, *memory)
            binding.bind_output(f"{name}.new", *memory)
        logits = np.empty((len(feeds["wanted"]), self.shape.vocab_size), np.float32)
        binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        self._session.run_with_iobinding(binding)
        return logits

    def read(
        self, ids: list[int], cache: Cache, prefix: Prefix, *, all_logits: bool = False
    ) -> Iterator[Floats]:
        """Read one sequence into a one-slot cache, yielding logits after each chunk."""
        for start in range(0, len(ids), CHUNK_TOKENS):
            chunk = ids[start : start + CHUNK_TOKENS]
            cache.fit(1, start + len(chunk))
            wanted = range(len(chunk)) if all_logits else [len(chunk) - 1]
            yield self.forward([chunk], [start], cache, prefix, wanted, alone=start >= LONG)
