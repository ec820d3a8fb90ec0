"""`contains`: the key occurs in the answer, as whole words or a whole number."""

import re
import unicodedata
from typing import Any

from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.scorers.keys import alternatives, is_number, require_flags, texts
from gigachad.scorers.matching import exactly
from gigachad.scorers.numerals import bare_number, narrowed, numerals, value_of

_TYPOGRAPHY = str.maketrans("‘’“”−‐‑", "''\"\"---")
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
"""Scripts in which nothing shows where a word ends."""
_INTEGER = re.compile(r"-?(?:0|[1-9][\d,]*)")
_NUMBER_BEFORE = re.compile(r"(?:\d[.,/:]|(?<![\w.])[.-]|(?<!\w)-[$€£])\Z")
_NUMBER_AFTER = re.compile(r"[.,/:]\d")


@declare(version=1, needs="expected")
def contains(
    output: str, task: Task, *, every: bool = False, case_sensitive: bool = False
) -> Score:
    require_flags(every=every, case_sensitive=case_sensitive)

    def plain(text: str) -> str:
        text = " ".join(narrowed(text).translate(_TYPOGRAPHY).split())
        return unicodedata.normalize("NFC", text if case_sensitive else text.casefold())

    text = plain(output)
    keys = list(zip(alternatives(task.expected), texts(task.expected), strict=True))
    absent = [key for key, phrase in keys if not _occurs(key, plain(phrase), text)]
    if not absent or (not every and len(absent) < len(keys)):
        return Score(True)
    reason = f"the answer does not contain {brief(absent[0] if every else task.expected)}"
    return Score(False, 1 - len(absent) / len(keys), reason, "missing_phrase")


def _occurs(key: Any, phrase: str, text: str) -> bool:
    """Text with a point or a leading zero may be a version or a code, so it stays text."""
    if is_number(key) or (_INTEGER.fullmatch(phrase) and bare_number(phrase) is not None):
        wanted = exactly(key) if is_number(key) else bare_number(phrase)
        distinct = {numeral[0]: numeral for numeral in numerals(text)}
        return any(value_of(numeral) == wanted for numeral in distinct.values())
    start = text.find(phrase)
    while start >= 0 and not _stands_alone(text, start, start + len(phrase)):
        start = text.find(phrase, start + 1)
    return start >= 0


def _stands_alone(text: str, start: int, end: int) -> bool:
    first, last = text[start], text[end - 1]
    before, after = text[max(0, start - 3) : start], text[end : end + 2]
    if first.isdigit() and _NUMBER_BEFORE.search(before):
        return False
    if last.isdigit() and _NUMBER_AFTER.match(after):
        return False
    if last.isalpha() and after == "'t":  # "Can" is not in "can't".
        return False
    return not (_one_word(before[-1:], first) or _one_word(last, after[:1]))


def _one_word(*pair: str) -> bool:
    return all(
        char
        and (char == "_" or unicodedata.category(char)[0] in "LNM")
        and not unicodedata.name(char, "").startswith(_UNSPACED)
        for char in pair
    )
