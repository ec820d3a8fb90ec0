"""How much of one wording of a key an answer gives."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from gigachad.scorers.answer.stance import is_denied
from gigachad.scorers.answer.words import FILLER, KINDS, MONTHS, Word, is_alike

ENOUGH = 0.5
_NAME_GAPS = {" ", "-"}
_LONGEST_NAME = 5


class Overlap(NamedTuple):
    share: float = 0.0
    places: frozenset[int] = frozenset()
    """Of the answer's words that give it."""


def overlap(key: list[Word], said: list[Word], asked: set[str]) -> Overlap:
    if all(word.text in FILLER for word in key):
        return _as_title(key, said)
    return _Comparison(key, said, asked).overlap()


def _as_title(key: list[Word], said: list[Word]) -> Overlap:
    """A key such as "The Who" must be the whole answer, or be written as a name."""
    texts = [word.text for word in key]
    for start in range(len(said) - len(key) + 1 if key else 0):
        end = start + len(key)
        is_name = len(said) == len(key) or (said[end - 1].is_capital and said[end - 1].gap == " ")
        if is_name and [word.text for word in said[start:end]] == texts:
            return Overlap(1.0, frozenset(range(start, end)))
    return Overlap()


class _Comparison:
    """`at` is a place in the key, and `place` one in the answer."""

    def __init__(self, key: list[Word], said: list[Word], asked: set[str]) -> None:
        self._key, self._said, self._asked = key, said, asked
        own = {word.text for word in key}
        self._known = asked | own
        self._needed = self._needed_words()
        self._found: dict[int, set[int]] = {}
        for at, place in _matches(key, said):
            if not is_denied(said, place, own, asked):
                self._found.setdefault(at, set()).add(place)

    def overlap(self) -> Overlap:
        if not self._found or self._misses_an_exact_word():
            return Overlap()
        hits = [at for at in self._needed if at in self._found and not self._is_displaced(at)]
        places = frozenset(place for at in hits for place in self._found[at])
        share = len(hits) / len(self._needed)
        if share <= ENOUGH and self._leaves_out_a_part(hits):
            return Overlap(share / 2, places)
        if self._needed[-1] in hits and self._is_short_form(share, places):
            share = max(share, ENOUGH)
        return Overlap(share, places)

    def _needed_words(self) -> list[int]:
        """The question's words, titles and initials earn nothing, unless the key has no others."""
        key, asked = self._key, self._asked
        needed = [at for at, word in enumerate(key) if word.text not in FILLER]
        needed = [
            at for at in needed if not any(is_alike(key[at].text, w) for w in asked)
        ] or needed
        needed = [at for at in needed if not _is_minor(key, at)] or needed
        years = [at for at in needed if _is_year(key[at])]
        if len(years) == 1 and any(key[at].text in MONTHS for at in needed):
            # The year will do for a date, where it was asked for or the answer has no other date.
            dates = {word.text for word in self._said if word.text in MONTHS or _is_year(word)}
            if "year" in asked or dates - asked == {key[years[0]].text}:
                return years
        return needed

    def _misses_an_exact_word(self) -> bool:
        """A date, an amount or a denial is not half right."""
        key, found = self._key, self._found
        if any(key[at].text == "not" and at not in found for at in self._needed[:2]):
            return True
        exact = [at for at in self._needed if _is_exact(key[at])]
        given = [at for at in exact if at in found]
        if len(given) == len(exact):
            return False
        if not given:
            return 3 * len(exact) >= len(self._needed)
        near = (self._said[max(0, p - 2) : p + 3] for at in given for p in found[at])
        return any(_is_exact(w) and w.text not in self._known for words in near for w in words)

    def _is_displaced(self, at: int) -> bool:
        """Whether another word stands where the key's next is missing: John Adams, John Smith."""
        key, said = self._key, self._said
        is_whole = self._found.keys() >= set(self._needed)
        for place, step in ((p, step) for p in self._found[at] for step in (-1, 1)):
            ours, theirs = at + step, place + step
            if not (0 <= ours < len(key) and 0 <= theirs < len(said)) or ours in self._found:
                continue
            wanted, given = key[ours], said[theirs]
            if ours not in self._needed and not (wanted.text in KINDS and step > 0):
                continue
            if given.text in FILLER or given.text in self._known:
                continue
            if not {key[max(at, ours)].gap, said[max(place, theirs)].gap} <= _NAME_GAPS:
                continue
            if any(word.text.startswith(given.text[:4]) for word in key):
                continue
            if given.is_capital if said[place].is_capital else len(key) <= 3 and not is_whole:
                return True
        return False

    def _leaves_out_a_part(self, hits: list[int]) -> bool:
        """Half of "A and B" is not the answer, nor is the region of "Town, Region"."""
        key = self._key
        ands = [at for at, word in enumerate(key) if word.text == "and"]
        commas = [at for at, word in enumerate(key) if "," in word.gap and not word.is_number]
        parts = [range(at) for at in ands[:1] + commas[:1]]
        parts += [range(at, len(key)) for at in ands[-1:]]
        return any(
            any(at in part for at in self._needed) and not any(at in part for at in hits)
            for part in parts
        )

    def _is_short_form(self, share: float, places: frozenset[int]) -> bool:
        """A surname, or the end of a long key with nothing else beside it."""
        is_name = len(self._key) <= _LONGEST_NAME and all(word.is_capital for word in self._key)
        if is_name and "who" in self._asked:
            return True
        rest = (word.text for place, word in enumerate(self._said) if place not in places)
        return share >= 1 / 3 and all(text in FILLER or text in self._asked for text in rest)


def _matches(key: list[Word], said: list[Word]) -> Iterator[tuple[int, int]]:
    for at, word in enumerate(key):
        is_decade = _is_year(word) and [w.text for w in key[at + 1 : at + 2]] == ["s"]
        for place, other in enumerate(said):
            in_decade = is_decade and _is_year(other) and f"{other.text[:3]}0" == word.text
            if in_decade or is_alike(word.text, other.text) or _is_rounded(word, other):
                yield at, place
    yield from _compounds(key, said)
    yield from ((at, place) for place, at in _compounds(said, key))


def _compounds(parts: list[Word], wholes: list[Word]) -> Iterator[tuple[int, int]]:
    """Several words on one side that are one on the other: run together, or as initials."""
    joined = {word.text: at for at, word in enumerate(wholes) if not word.is_number}
    acronyms = {word.text: at for at, word in enumerate(wholes) if word.is_acronym}
    for start, first in enumerate(parts):
        text, initials = first.text, first.text[0]
        for end in range(start + 1, min(start + 6, len(parts))):
            text += parts[end].text
            whole = joined.get(text)
            if parts[end].text not in FILLER and first.text not in FILLER:
                initials += parts[end].text[0]
                # Any two words have initials, so two count only in a name.
                if len(initials) > 2 or (first.is_capital and parts[end].is_capital):
                    whole = acronyms.get(initials, whole)
            if whole is not None:
                yield from ((at, whole) for at in range(start, end + 1))


def _is_rounded(one: Word, other: Word) -> bool:
    """Whether one amount is the other to fewer figures, though at least two. Years never are."""
    if not (one.is_number and other.is_number):
        return False
    values = Fraction(one.text), Fraction(other.text)
    if all(value.denominator == 1 and abs(value) < 10_000 for value in values):
        return False
    size = len(str(abs(int(values[0]))))
    return any(
        round(exact, figures - size) == rounded != 0 and figures not in (size - 1, size)
        for exact, rounded in (values, values[::-1])
        for figures in range(2, 8)
    )


def _is_minor(key: list[Word], at: int) -> bool:
    text = key[at].text
    is_initial = len(text) == 1 and text.isascii() and text.isalpha() and at + 1 < len(key)
    return is_initial or text in KINDS


def _is_year(word: Word) -> bool:
    return len(word.text) == 4 and word.text.isdigit()


def _is_exact(word: Word) -> bool:
    return word.is_number or word.text in MONTHS
