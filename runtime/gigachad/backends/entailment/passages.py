"""Cutting text into pieces that the model can read. Nothing is left out."""

import re
from collections.abc import Iterable, Iterator

from gigachad.backends import entailment

WINDOW_TOKENS = 202
SENTENCE_TOKENS = 100
"""Two windows and a sentence fit in the model's 512 tokens."""

_ABBREVIATIONS = (
    "Mr",
    "Mrs",
    "Ms",
    "Dr",
    "Prof",
    "St",
    "No",
    "vs",
    "approx",
    r"[a-z]\.[a-z]",
    "[A-Z]",
)
_BOUNDARY = re.compile(
    "".join(rf"(?<!\b{short}\.)" for short in _ABBREVIATIONS)
    + r"(?:(?<=[.!?])|(?<=[.!?][\"'”’)]))\s+"
)
# A line that starts in lower case continues a wrapped sentence.
_LINE_BREAK = re.compile(r"\n(?![ \t]*+[a-z])")
_MARKER = re.compile(r"\A(?:[-*•#>]+|\d{1,2}[.)])\s+")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def sentences(text: str) -> list[str]:
    """Without list markers. One that is too long for the model comes in parts."""
    lines = (_MARKER.sub("", " ".join(line.split())) for line in _LINE_BREAK.split(text))
    found = (sentence for line in lines for sentence in _BOUNDARY.split(line))
    return [part for sentence in found if words(sentence) for part in _short(sentence)]


def _short(text: str) -> Iterator[str]:
    # No token is this long, so a longer text need not be counted.
    if len(text) < 50 * SENTENCE_TOKENS and entailment.length(text) <= SENTENCE_TOKENS:
        yield text
        return
    third = len(text) // 3
    gaps = (text.find(gap, third, 2 * third) + 1 for gap in ("; ", ", ", " "))
    middle = next(filter(None, gaps), len(text) // 2)
    yield from _short(text[:middle].strip())
    yield from _short(text[middle:].strip())


def windows(text: list[str]) -> list[str]:
    """Runs of sentences. Each starts with the last of the one before, for what "it" refers to."""
    found: list[list[str]] = [[]]
    used = previous = 0
    for sentence in text:
        size = entailment.length(sentence) + 1  # With the stop that it may be given.
        if used + size > WINDOW_TOKENS:
            found.append(found[-1][-1:])
            used = previous
        found[-1].append(sentence)
        used, previous = used + size, size
    return [" ".join(_closed(run)) for run in found if run]


def _closed(run: list[str]) -> Iterator[str]:
    """Lines of a list would run together without their line breaks."""
    return (f"{sentence}." if sentence[-1].isalnum() else sentence for sentence in run)


def nearest_first(passages: Iterable[str], statement: str) -> list[str]:
    """By the words that they share with it, of which long ones count for more."""
    wanted = set(words(statement))
    return sorted(passages, key=lambda text: -sum(map(len, wanted.intersection(words(text)))))
