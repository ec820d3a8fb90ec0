"""A model's perplexity on the start of a text."""

import math
import sys
from typing import Any, NamedTuple

from gigachad.core.errors import GigachadError
from gigachad.core.progress import progress

TOKENS = 2048
# No tokenizer packs more text than this into a token, so a large file is not tokenized whole.
_MAX_CHARACTERS_A_TOKEN = 64


class Text(NamedTuple):
    name: str
    text: str


class Perplexity(NamedTuple):
    perplexity: float
    tokens: int
    window: int


def perplexity_of(
    backend: Any, text: Text, tokens: int = TOKENS, window: int = TOKENS
) -> Perplexity:
    start = text.text[: tokens * _MAX_CHARACTERS_A_TOKEN]
    ids = backend.chat.encode_text(start, add_start=True)[:tokens]
    if len(ids) < 2:
        raise GigachadError(f"{text.name}: too short; perplexity needs at least 2 tokens")
    width = min(window, backend.context)
    loss, predicted = 0.0, 0
    for first in range(0, len(ids) - 1, width):
        part = ids[first : first + width]
        loss += backend.score(part)
        predicted += len(part) - 1
        progress.show(f"scored {first + len(part)} of {len(ids)} tokens")
    progress.clear()
    if not loss / predicted < math.log(sys.float_info.max):
        name = backend.model.target
        raise GigachadError(f"{name}: its perplexity is not finite; check its weights")
    return Perplexity(math.exp(loss / predicted), len(ids), width)
