"""Whether an answer states a word, or only denies it or offers it as one guess of several."""

import re
from collections.abc import Container
from itertools import pairwise
from typing import NamedTuple

from gigachad.scorers.answer.words import FILLER, Word

_DENIALS = frozenset({"not", "never", "neither", "nor", "cannot", "except", "unlike"})
_CONTRASTS = {("rather", "than"), ("instead", "of"), ("other", "than"), ("anything", "but")}
_WRONG = frozenset({"wrong", "incorrect", "false"})
_LINKING = frozenset({"think", "believe", "say", "called", "named", "actually", "really", "true"})
_DOUBTS = frozenset({"either", "maybe", "perhap", "possibly", "could", "might", "guess"})
_NAMING = frozenset({"known", "called", "referred", "spelled", "spelt", "simply"})
_FRAME = frozenset({"answer", "i", "my", "may", "would", "think", "one", "not", "sure", "but"})
_REMARKS = frozenset({"in", "on", "at", "near", "by", "with", "which", "who", "where", "a", "an"})
_CLAUSE = re.compile(r"[,;:.!?()\n—]")
_PLACE = ("where", "located", "location", "place", "born")
_ITEM = re.compile(r"[,;/?|\n]")
_ITEM_WORDS = 4


def is_denied(said: list[Word], place: int, key: set[str], asked: set[str]) -> bool:
    """A denial reaches across names, and across the words of the key and the question."""
    known, at = key | asked, place
    while at > 0 and not _CLAUSE.search(said[at].gap):
        at -= 1
        text = said[at].text
        if text == "and" and not (at and said[at - 1].is_capital and said[at + 1].is_capital):
            break
        if text in _DENIALS and text not in key and (text not in asked or at + 1 == place):
            return True
        if at and (said[at - 1].text, text) in _CONTRASTS:
            return True
        in_name = said[at].is_capital or said[at].is_number or at + 1 == place
        is_clear = in_name or text in FILLER or text in known or text in _LINKING
        if text in ("but", "only", "just") or not is_clear:
            break
    after = []
    for word in said[place + 1 : place + 12]:
        if _CLAUSE.search(word.gap):
            break
        if word.text not in FILLER and word.text not in known:
            after.append(word.text)
    if after[:1] == ["not"]:
        return after[1:2] in ([], ["correct"], ["right"], ["answer"])
    return bool(after) and after[0] in _WRONG


def is_guess(said: list[Word], places: set[int], asked: Container[str], size: int) -> bool:
    """Whether these places are only ever items among rivals. The key itself has `size` items."""
    if _is_heap([word for word in said if word.text in FILLER or word.text not in asked], places):
        return True
    items = _items(said, places, asked)
    size += 2 * any(word in asked for word in _PLACE)  # A place comes with region and country.
    ours = [at for at, item in enumerate(items) if item.is_ours]
    return bool(ours) and all(_has_rivals(items, at, size) for at in ours)


def picks_another(said: list[Word], places: set[int], question: list[str]) -> bool:
    """Where the question offers the key "or" another, the first that is stated is the pick."""
    ours = {said[place].text for place in places}
    content = [text for text in question if text == "or" or text not in FILLER]
    for at in (at for at in range(1, len(content) - 1) if content[at] == "or"):
        if len(others := {content[at - 1], content[at + 1]} - ours) == 1 and ours <= set(question):
            named = [p for p, word in enumerate(said) if word.text in others]
            stated = [p for p in named if not is_denied(said, p, ours, set())]
            if stated and (stated[0] < min(places) or "or" in (w.text for w in said[: stated[0]])):
                return True
    return False


class _Item(NamedTuple):
    """The words between two separators."""

    texts: list[str]
    novel: int
    is_ours: bool
    is_bare: bool
    """It does not go on about the question, though the first may lead in with it."""

    @property
    def is_rival(self) -> bool:
        return not self.is_ours and 0 < self.novel <= _ITEM_WORDS and self.is_bare


def _items(said: list[Word], places: set[int], asked: Container[str]) -> list[_Item]:
    starts = [at for at in range(len(said)) if not at or _parts_items(said[at - 1], said[at])]
    items = []
    for start, end in pairwise([*starts, len(said)]):
        texts = [word.text for word in said[start:end]]
        novel = sum(not (t in FILLER or t in asked or t in _DOUBTS or t in _FRAME) for t in texts)
        if 2 * sum(word.is_capital for word in said[start:end]) > len(texts) and start:
            novel = min(novel, _ITEM_WORDS)  # A name is one guess, however long.
        is_ours = not places.isdisjoint(range(start, end))
        if novel or is_ours or not texts[0].isdigit():  # Not the numbers of a numbered list.
            is_remark = texts[0] in _REMARKS and not said[start].is_capital
            echoes = sum(text in asked and text not in FILLER for text in texts)
            items.append(_Item(texts, novel, is_ours, not start or (echoes <= 1 and not is_remark)))
    return items


def _parts_items(before: Word, word: Word) -> bool:
    is_stop = ". " in word.gap and (len(before.text) > 2 or before.is_number)  # Not an initial's.
    return is_stop or word.text == "or" or bool(_ITEM.search(word.gap))


def _has_rivals(items: list[_Item], own: int, size: int) -> bool:
    first = last = own
    while first and items[first - 1].is_rival:
        first -= 1
    while last + 1 < len(items) and items[last + 1].is_rival:
        last += 1
    row = items[first : last + 1]
    texts = {text for item in row for text in item.texts}
    if len(row) == 1 or items[own].novel > _ITEM_WORDS + 1 or texts & _NAMING:
        return False
    is_all = sum(item.novel for item in items[:first] + items[last + 1 :]) <= 1
    is_doubted = any(
        _DOUBTS.intersection(item.texts) for item in items[max(0, first - 1) : last + 1]
    )
    if any(item.texts[0] == "or" and item.novel for item in row[1:]):
        return is_all or is_doubted or len(row) > 2 + size
    if is_doubted and sum(bool(_DOUBTS.intersection(item.texts)) for item in row) > 1:
        return True
    # Commas also set off remarks in a sentence, and "and" gives all the items as right.
    is_prose = len(row[0].texts) > _ITEM_WORDS + 2
    return is_all and len(row) > 1 + size + is_prose + 2 * ("and" in texts)


def _is_heap(said: list[Word], places: set[int]) -> bool:
    """Names or numbers in a row, with no sentence around them."""
    if len(said) < len(places) + 5 or any(word.text in FILLER for word in said):
        return False
    return (
        all(word.is_capital or word.is_number for word in said) or len(said) > 4 * len(places) + 8
    )
