"""Text that fills a field and says nothing: placeholders and loops."""

import re
from collections import Counter

from gigachad.checks.words import FUNCTION_WORDS, Text

_PLACEHOLDER = re.compile(
    r"""\A\W*(?:
        (?:todo|tbd|tba|fixme|x{3,}|placeholder|string|foo|asdf\w*)(?:\W+\d+)?
      | (?:some|sample|example|dummy|placeholder|your)\ (?:text|value|string|answer)
      | to\ be\ (?:determined|decided|added|filled\ in)
    )\W*\Z
    | \A\s*(?:\.{3,}|…|\?{2,}|<[a-z_ ]{1,60}>)\s*\Z
    | \A\W*(?:todo|tbd|fixme)\b\s?[:(-] | \blorem\ ipsum\b | \bgoes\ here\W*\Z
    | \bbe\ (?:both\ )?(?-i:[AXP]\ (?:and|but)\ (?:no[tn][ -])?[ABXYPQ])\W*\Z
    | \A\W*(?:insert|your|fill\ in)\b[^.\n]{0,60}\bhere\W*\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_SLOT = re.compile(
    r"\{\{? ?[a-z_][\w .]{0,40}\}\}?|\$\{\w{1,40}\}|<[a-z_][a-z_ ]{1,40}>|%\(\w{1,40}\)s|%[sd]\b"
    r"|\[[a-z_][a-z_ ]{1,40}\](?!\()|\{\}|_{3,}|\b(?-i:TODO|TBD|XXX+)\b",
    re.IGNORECASE,
)
_SLOT_MARK = re.compile(r"[{<%\[_TX](?<!T(?![OB]))")
_STUTTER = re.compile(r"(?=[^\W\d_]{8})([^\W\d_]{1,12}?)\1{7}")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|No|Mt|vs)\.)(?<!Mrs\.)\s(?![a-z])|(?<=。)|\n"
)
_LOOP_PHRASE = 4


def is_placeholder(text: str) -> bool:
    return len(text) < 400 and _PLACEHOLDER.search(text) is not None


def unfilled_slot(text: str, source: str) -> str | None:
    """A template's slot, such as `{name}`, unless the source has it too."""
    if not _SLOT_MARK.search(text):
        return None
    return next((slot for slot in dict.fromkeys(_SLOT.findall(text)) if slot not in source), None)


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def loops(text: Text, share: float = 0.33) -> bool:
    """Whether the text goes round: a phrase three times running, or a `share` of repeats."""
    words = text.words
    if _STUTTER.search(text.raw):
        return True
    if len(text.vocabulary) == len(words):
        return False
    for period in range(1, min(len(words) // 3, 12) + 1):
        run = 0
        for word, later in zip(words, words[period:], strict=False):
            run = run + 1 if word == later and not word.isdigit() else 0
            if run >= max(2 * period, 3):
                return True
    if len(set(words)) == 1 and len(words) >= (5 if words[0].isdigit() else 3):
        return True
    phrases = Counter(zip(*(words[start:] for start in range(_LOOP_PHRASE)), strict=False))
    repeats = sum(n - 1 for phrase, n in phrases.items() if not FUNCTION_WORDS.issuperset(phrase))
    return repeats >= 3 and repeats > share * phrases.total()
