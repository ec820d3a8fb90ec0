"""How near two texts are in meaning, from the word vectors that ship in the WordLlama wheel.

They load on first use, which is only when shared words have not settled a question.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gigachad.checks.words import FUNCTION_WORDS, Text, stem
from gigachad.core.errors import GigachadError
from gigachad.routes.shared.vocabulary import COMMON, EMPTY

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from tokenizers import Tokenizer

_MAX_WORDS = 400
_COMMON_WEIGHT = 0.6


@cache
def _table() -> tuple["Tokenizer", "NDArray[Any]"]:
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    # Importing the package would reconfigure logging, and its loader goes to the network.
    spec = find_spec("wordllama")
    if spec is None or spec.origin is None:
        raise GigachadError("the wordllama package is missing; reinstall pytest-gigachad")
    folder = Path(spec.origin).parent
    [vectors] = load_file(folder / "weights" / "l2_supercat_256.safetensors").values()
    vocabulary = folder / "tokenizers" / "l2_supercat_tokenizer_config.json"
    return Tokenizer.from_file(str(vocabulary)), vectors


@lru_cache(maxsize=1 << 13)
def _vector(word: str) -> "NDArray[Any]":
    tokenizer, vectors = _table()
    pieces = tokenizer.encode(word, add_special_tokens=False).ids
    vector: NDArray[Any] = vectors[pieces].sum(axis=0, dtype="float64")
    # Long vectors belong to rare words. They should count for more, but not drown the rest.
    vector *= (_COMMON_WEIGHT if stem(word) in COMMON else 1) / (vector @ vector) ** 0.25
    return vector


def _telling(texts: Iterable[Text]) -> list[str]:
    words = dict.fromkeys(word[:40] for text in texts for word in text.words[:_MAX_WORDS])
    telling = [word for word in words if word not in FUNCTION_WORDS and stem(word) not in EMPTY]
    return telling[:_MAX_WORDS]


class Closeness(NamedTuple):
    cosine: float = 0.0
    """About 0.1 between unrelated engineering texts, and 0.5 between paraphrases."""
    coverage: float = 0.0
    """From 0 to 1: how well each word of the first texts is matched by some word of the others."""


def closeness(some: Iterable[Text], others: Iterable[Text]) -> Closeness:
    import numpy as np

    sought, offered = _telling(some), _telling(others)
    if not sought or not offered:
        return Closeness()
    one, other = (np.array(list(map(_vector, words))) for words in (sought, offered))
    centre, other_centre = one.sum(axis=0), other.sum(axis=0)
    cosine = centre @ other_centre / np.linalg.norm(centre) / np.linalg.norm(other_centre)
    weights = np.linalg.norm(one, axis=1)
    matches = (one @ other.T / np.linalg.norm(other, axis=1)).max(axis=1)
    roots = set(map(stem, offered))
    matches = np.where([stem(word) in roots for word in sought], weights, matches)
    # Rounded, so that another CPU's last bits decide nothing.
    coverage = round(float(matches.sum() / weights.sum()), 6)
    return Closeness(round(float(cosine), 6), coverage)
