"""English that has the task's nouns in it and is still no answer: boilerplate and word salad."""

import re
from functools import lru_cache
from itertools import groupby

from gigachad.checks.words import FUNCTION_WORDS, Text, stem, word_set
from gigachad.routes.shared.vocabulary import EMPTY, STOCK

_ENGLISH = word_set("and but how must should the while with yet")
# No sentence has these. A capital or a hyphen may make a name: "the OR gate", "the into-wind leg".
_UNGRAMMATICAL = re.compile(
    r"\b(?:[Tt]he|[Aa]n) (?:the|an?|of|into|onto|and|or|but|is|are|was|must|should|with|from|at"
    r"|because|unless|although|whereas|whether|yet|it|they)(?=[ .,]|$)(?! (?:gate|operator|key))"
    r"| (?:of|into|onto|among|with) (?:of|into|onto|among|whereas|unless|although|but|must) "
    r"| (?:the|an|and|or|but|because|whereas|unless|although)[.!]?$"
)
_JOINS_TWO_SIDES = word_set(
    """also although and as both but conflicting contradictory either except however nor opposing
    opposite or otherwise plus simultaneously still than then though unless until versus vs when
    whereas while whilst without yet"""
)
_SEPARATOR = re.compile(r"[,;:/&+=<>→↔—–]|[.!?] \w| - ")
_HEAP = 9


def is_english(*texts: Text) -> bool:
    """The rules here know no other grammar. A terse task may show its language by the answer."""
    return any(not _ENGLISH.isdisjoint(text.vocabulary) for text in texts)


def is_boilerplate(text: Text, task: Text) -> bool:
    """Stock words around one name from the task: "Better pump performance involves trade-offs"."""
    stock = sum(map(_is_stock, text.vocabulary - FUNCTION_WORDS - task.vocabulary))
    if stock < 2:
        return False
    named = [
        list(run) for is_name, run in groupby(text.words, lambda w: _names(w, task)) if is_name
    ]
    names = {word for run in named for word in run}
    new = {word for word in names if stem(word) not in task.stems}
    # A long string of stock words is not redeemed by one stray noun.
    return len(set(map(tuple, named))) <= 1 + stock // 5 and len(new) <= stock // 4


@lru_cache(maxsize=1 << 14)
def _is_stock(word: str) -> bool:
    return stem(word, whole=True) in STOCK or stem(word) in EMPTY


def _names(word: str, task: Text) -> bool:
    if word in FUNCTION_WORDS or stem(word) in EMPTY:
        return False
    return stem(word) in task.stems or stem(word, whole=True) not in STOCK


def is_salad(text: Text, task: Text) -> bool:
    if not is_english(task, text):
        return False
    if len(text.words) < _HEAP or not FUNCTION_WORDS.isdisjoint(text.vocabulary):
        return _UNGRAMMATICAL.search(text.raw) is not None
    from_task = 2 * len(text.stems & task.stems) > len(text.stems - EMPTY)
    return from_task and not _SEPARATOR.search(text.raw)


def is_one_sided(text: Text, task: Text) -> bool:
    """One plain clause, such as "The mast must stay hidden", cannot hold two demands."""
    joined = not _JOINS_TWO_SIDES.isdisjoint(text.vocabulary) or _SEPARATOR.search(text.raw)
    return not joined and is_english(task, text)
