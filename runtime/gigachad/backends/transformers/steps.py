"""Decoding steps replayed as a CUDA graph: launching their kernels takes longer than they run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_TRIAL_TOKENS = 4


class Steps:
    """Reads padded prompts into a cache of fixed size, and then one more token a row at a time."""

    def __init__(self, model: Any, cache_name: str, room: int, *, replay: bool) -> None:
        self._torch, self._model, self._replay = import_module("torch"), model, replay
        self.cache = import_module("transformers").StaticCache(model.config, max_cache_len=room)
        self._options = {cache_name: self.cache, "use_cache": True, "logits_to_keep": 1}
        self._room = room
        self._graph: Any = None
        self._replayed: Any = None

    def read(self, ids: Any, mask: Any, cached: int = 0) -> Any:
        """The logits after each prompt. The cache has the first `cached` tokens already."""
        dtype = self._model.dtype
        unseen = self._torch.finfo(dtype).min
        positions, self._slot = mask.cumsum(1) - 1, mask.shape[1]
        self._tokens, self._positions = ids[:, -1:].clone(), positions[:, -1:].clone()
        self._bias = mask.new_full((len(ids), 1, 1, self._room), unseen, dtype=dtype)
        self._bias[:, 0, 0, : self._slot].masked_fill_(mask.bool(), 0)
        return self._on_host(self._forward(ids[:, cached:], mask, positions[:, cached:]))

    def feed(self, tokens: list[int]) -> Any:
        """The logits after one more token in each row."""
        self._tokens.copy_(self._torch.tensor(tokens)[:, None])
        self._positions += 1
        self._bias[..., self._slot] = 0
        self._slot += 1
        if self._graph:
            self._graph.replay()
            return self._on_host(self._replayed)
        logits = self._on_host(self.step())  # It also sets up the libraries, as a capture cannot.
        if self._replay:
            cuda = self._torch.cuda
            self._graph, stream = cuda.CUDAGraph(), cuda.Stream(self._model.device)
            with cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._replayed = self.step()
        return logits

    def step(self) -> Any:
        return self._forward(self._tokens, self._bias, self._positions)

    def _forward(self, ids: Any, mask: Any, positions: Any) -> Any:
        inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        return self._model(**inputs, **self._options).logits[:, -1].float()

    def _on_host(self, logits: Any) -> Any:
        fetched = logits.to("cpu", non_blocking=True)  # Into pinned memory, at the bus's speed.
        if logits.is_cuda:
            self._torch.cuda.current_stream(logits.device).synchronize()
        return fetched


def replays_exactly(model: Any, cache_name: str) -> bool:
    """A graph repeats kernels and no Python, so a model that decides anything there is unfit."""
    torch = import_module("torch")
    ids = torch.arange(_TRIAL_TOKENS, device=model.device)[None]
    try:
        plain, replayed = (
            Steps(model, cache_name, 4 * _TRIAL_TOKENS, replay=replay) for replay in (False, True)
        )
        plain.read(ids, torch.ones_like(ids))
        expected = [plain.feed([token]) for token in range(_TRIAL_TOKENS)]
        with _without_waiting(torch):  # Found during a capture, a wait would spoil the stream.
            plain.step()
        replayed.read(ids, torch.ones_like(ids))
        return all(torch.equal(replayed.feed([n]), each) for n, each in enumerate(expected))
    except Exception:  # Whatever the model cannot do here, it may still do in `generate`.
        return False


@contextmanager
def _without_waiting(torch: Any) -> Iterator[None]:
    """Make it an error for the host to wait on the GPU."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # torch calls the mode a prototype.
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
