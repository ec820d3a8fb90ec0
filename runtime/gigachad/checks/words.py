"""Text as words, stems and word pairs, for comparing an answer with its task."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

# Scripts written without spaces are compared character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:'[^\W_]+)?")
_SUFFIX = re.compile(r"(?<=\w{3})(?:iness|ness|ings?|ie[sdr]|iest|ers?|est|ed|es|ly|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"(?<=\w\w)(\w)\1$")
_STEM_LENGTH = 6


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = word_set(
    """a about above across after again against all along also although always am an and another
    any are around as at be because been before being below between both but by can can't cannot
    could did do does doesn't don't down during each either else even ever every for from had has
    have he her here him his how however i if in inside instead into is isn't it it's its itself
    just least less may me might more most much must my neither never no nor not of off on once
    only onto or other our out over own per same shall she should since so some still such than
    that the their them themselves then there these they this those though through to too under
    unless until up upon us versus very via vs was we were what when where whereas whether which
    while who whose why will with within without would yet you your"""
)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Crude on purpose: it need only bring `thicker`, `thickness` and `thick` together."""
    root = _SUFFIX.sub("", word[:40].removesuffix("'s"))
    return _DOUBLED.sub(r"\1", root)[:_STEM_LENGTH]


class Text:
    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.words: list[str] = _WORD.findall(raw.casefold().replace("’", "'"))
        self.vocabulary = frozenset(self.words)

    @cached_property
    def stems(self) -> frozenset[str]:
        """The words that carry meaning."""
        return frozenset(map(stem, self.vocabulary - FUNCTION_WORDS))

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self.words))

    @cached_property
    def spaced(self) -> str:
        return f" {' '.join(self.words)} "

    def holds(self, other: "Text") -> bool:
        """Whether the other's words appear here, together and in order."""
        return bool(other.words) and other.spaced in self.spaced

    def likeness(self, other: "Text") -> float:
        """From 0 to 1: Dice's coefficient over word pairs."""
        if self.words == other.words:
            return 1.0
        return 2 * len(self.pairs & other.pairs) / max(len(self.pairs) + len(other.pairs), 1)


def leaves(value: Any) -> Iterator[Any]:
    """Every scalar in a JSON value, in order."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, list):
            pending.extend(reversed(item))
        else:
            yield item


def strings(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    return [leaf for leaf in leaves(value) if isinstance(leaf, str)]
