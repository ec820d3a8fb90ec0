"""Two models reading one answer, and how their predictions of each token differ."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from gigachad.backends.registry import declares
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.model import Model
from gigachad.probes.drift.passages import Passage, prompt_of

_ROWS = 16
"""Widened to float64 at a time. In float32, rounding is of the size of int8's drift."""


class Step(NamedTuple):
    """One token of an answer."""

    kl: float
    agrees: bool
    reference_probability: float
    candidate_probability: float
    candidate_top: int


def require_logits(model: Model, purpose: str = "drift") -> None:
    if not declares(model.spec, "has_logits"):
        raise GigachadError(f"{purpose} needs logits, which the {model.kind} backend lacks")


def require_one_tokenizer(reference: Any, candidate: Any) -> None:
    """By what the tokens mean, since saving a tokenizer again changes its file."""
    one, other = reference.chat.definition, candidate.chat.definition
    if one != other and _vocabulary(one) != _vocabulary(other):
        raise _other_tokenizers(reference, candidate, "their vocabularies differ")


def _vocabulary(definition: str) -> dict[str, int]:
    vocabulary: dict[str, int] = Tokenizer.from_str(definition).get_vocab()
    return vocabulary


def _other_tokenizers(reference: Any, candidate: Any, cause: str) -> GigachadError:
    return GigachadError(
        f"{reference.model.target} and {candidate.model.target} have different tokenizers"
        f" ({cause}), so their tokens cannot be compared"
    )


def steps_of(reference: Any, candidate: Any, passage: Passage) -> list[Step]:
    text = passage.request.task + reference.chat.decode(list(passage.answer))
    if reference.chat.encode_text(text) != candidate.chat.encode_text(text):
        raise _other_tokenizers(reference, candidate, f"they split {passage.task} differently")
    # One after the other: an adapter and its base may share one engine, and its cache.
    old, new = _predictions(reference, passage), _predictions(candidate, passage)
    width = min(old.shape[1], new.shape[1])  # Either may pad its vocabulary further.
    answer, steps = reference.chat.readable(list(passage.answer), width), []
    for start in range(0, len(answer), _ROWS):
        rows = slice(start, start + _ROWS)
        steps += _compared(old[rows, :width], new[rows, :width], answer[rows])
    if not all(np.isfinite(step.kl) for step in steps):
        names = f"{reference.model.target} or {candidate.model.target}"
        raise BackendError(f"{names}: the logits are NaN or infinite on {passage.task}")
    return steps


def _predictions(backend: Any, passage: Passage) -> NDArray[np.float32]:
    """A row of logits for each token of the answer."""
    request, wanted = passage.request, len(passage.answer)
    ids = [*prompt_of(backend, request), *passage.answer[:-1]]
    shortcut = getattr(backend, "last_logits", None)
    chunks: deque[NDArray[np.float32]] = deque()
    for chunk in shortcut(request, ids) if shortcut else backend.logits(ids):
        chunks.append(chunk[-wanted:])
        while sum(map(len, chunks)) - len(chunks[0]) >= wanted:
            chunks.popleft()
    return np.concatenate(chunks)[-wanted:]


def _compared(old: NDArray[np.float32], new: NDArray[np.float32], tokens: list[int]) -> list[Step]:
    with np.errstate(invalid="ignore"):
        before, after = _log_softmax(old), _log_softmax(new)
        chances = np.exp(before)
        kl = np.maximum(np.sum(chances * (before - after), axis=1, where=chances != 0), 0)
    rows, top = np.arange(len(tokens)), new.argmax(axis=1)
    columns = (kl, old.argmax(axis=1) == top, chances[rows, tokens], np.exp(after[rows, tokens]))
    return [Step(*step) for step in zip(*(each.tolist() for each in (*columns, top)), strict=True)]


def _log_softmax(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    rows = logits.astype(np.float64)
    rows -= rows.max(axis=1, keepdims=True)
    rows -= np.log(np.exp(rows).sum(axis=1, keepdims=True))
    return rows
