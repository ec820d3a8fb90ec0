"""A text as words that can be compared: no case, accent or plural, and numbers as digits."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from gigachad.scorers.numerals import SPELT, numerals, value_of

_MONTHS = "january february march april may june july august september october november december"
MONTHS = frozenset(_MONTHS.split())
_FILLER = (
    "a an the of in on at to for from by with and or as is are was were be been it its his her"
    " their he she they this that which who what when where how there has have had do does did"
    " about around approximately roughly nearly between into s"
)
FILLER = frozenset(_FILLER.split())
_KINDS = (
    "river lake mount mountain ocean sea island city county state province republic king queen"
    " prince princess president sir lord saint doctor mr mrs captain junior senior company inc"
    " ltd year day age old percent"
)
KINDS = frozenset(_KINDS.split())
"""Titles, and words that say what kind of thing a name is."""
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
    " fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
_LONE_NUMERALS = {"I": "1", "V": "5", "X": "10"}
_SHORT = (
    "st:saint mt:mount dr:doctor jr:junior sr:senior km:kilometer kg:kilogram cm:centimeter"
    " mm:millimeter ft:feet foot:feet lb:pound lbs:pound mi:mile oz:ounce hr:hour hrs:hour"
    " bce:bc ce:ad sept:september once:1 twice:2 usa:us"
    " bill:william bob:robert jim:james jimmy:james dick:richard tom:thomas mike:michael"
    " joe:joseph tony:anthony ted:edward"
)
_SAME = {
    **{word: str(value) for value, word in enumerate(_ORDINALS.split(), 1)},
    **{word: str(value) for value, word in enumerate(_ROMAN.split(), 1) if len(word) > 1},
    **{month[:3]: month for month in MONTHS},
    **dict(pair.split(":") for pair in _SHORT.split()),
}
_ENDINGS = "e y a n d ing ed er al ic ical ian an ish ese ism ist ion ation ised ized ure ry ly"
_PLAIN_LETTERS = str.maketrans(
    {"’": "'", "‘": "'", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "æ": "ae", "œ": "oe", "ı": "i"}
)
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_SHORT_RANGE = re.compile(r"\b(1\d|20)(\d\d) ?[-–/] ?(\d\d)\b(?![-–/]\d)")
_DOTTED = re.compile(r"\b(?:[A-Za-z]\.){1,5}[A-Za-z]\b\.?")
_CITATION = re.compile(r"\[\^?\d{1,2}\^?\]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+(?:'[^\W\d_]+|\+\+|#)?|\d+")
_PRONOUN = re.compile(r"(?i)one (?:of|who|that)\b|(?:(?<=\bno )|(?<=\bthis )|(?<=\bthat ))one\b")
_NUMBER_ENDING = re.compile(r"(?:st|nd|rd|th)\b")


class Word(NamedTuple):
    text: str
    is_number: bool
    is_capital: bool
    is_acronym: bool
    gap: str
    """What stands between it and the word before."""


def words(text: str) -> list[Word]:
    text = _plain(text)
    numbers = {
        found.start(): (found.end(), str(value))
        for found in (*SPELT.finditer(text), *numerals(text))
        if (value := value_of(found)) is not None and not _PRONOUN.match(text, found.start())
    }
    starts = sorted({*numbers, *(found.start() for found in _WORD.finditer(text))})
    found: list[Word] = []
    end = 0
    for start in starts:
        if start < end:
            continue
        gap = text[end:start]
        if start in numbers:
            end, digits = numbers[start]
            end += 2 * bool(_NUMBER_ENDING.match(text, end))
            found.append(Word(digits, True, False, False, gap))
        elif word := _WORD.match(text, start):
            end, stem = word.end(), _stem(word[0].casefold())
            follows = bool(found) and gap == " "
            if word[0] in _LONE_NUMERALS and follows and found[-1].is_capital:
                stem = _LONE_NUMERALS[word[0]]
            elif word[0] == "A" and (follows or not text[end : end + 2].strip(" .")):
                stem = "A"  # The letter, as in vitamin A.
            found.append(
                Word(
                    stem,
                    stem.isascii() and stem.isdigit(),
                    word[0][0].isupper(),
                    word[0].isupper(),
                    gap,
                )
            )
    return found


@lru_cache(maxsize=1 << 16)
def is_alike(one: str, other: str) -> bool:
    """Two spellings or forms of one word. Short words must be equal: Iran is not Iraq."""
    if one == other:
        return True
    short, long = sorted((one, other), key=len)
    if len(short) < 4 or short[0] != long[0] or not (one.isalpha() and other.isalpha()):
        return False
    if _sound(one) == _sound(other) or _roots(one) & _roots(other):
        return True
    return len(short) >= 6 and _is_slip(short, long)


def _is_slip(short: str, long: str) -> bool:
    """A letter dropped, two swapped, or a vowel changed. Ireland is not Iceland."""
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    rest, other = short[at:], long[at:]
    if len(rest) != len(other):
        return rest == other[1:]
    is_vowel = {rest[0], other[0]} <= set("aeiouy") and rest[1:] == other[1:]
    return is_vowel or (rest[:2] == other[1::-1] and rest[2:] == other[2:])


def _roots(word: str) -> set[str]:
    roots = {word.removesuffix(end) for end in _ENDINGS.split()} | {word}
    return {root for root in roots if len(root) >= 5 or root == word}


def _sound(word: str) -> str:
    for written, said in (
        ("ph", "f"),
        ("ck", "k"),
        ("c", "k"),
        ("y", "i"),
        ("z", "s"),
        ("ou", "o"),
    ):
        word = word.replace(written, said)
    return re.sub(r"(.)\1", r"\1", re.sub("re$", "er", word))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
    text = _CITATION.sub("", re.sub("[\u0300-\u036f]", "", text))
    text = _DOTTED.sub(lambda found: found[0].replace(".", ""), text)
    text = _ISO_DATE.sub(lambda d: f"{d[3]} {_MONTHS.split()[int(d[2]) - 1]} {d[1]}", text)
    return _SHORT_RANGE.sub(r"\1\2-\1\3", text).replace("&", " and ")


def _stem(word: str) -> str:
    if word.endswith("n't"):
        return "not"
    word = word.removesuffix("'s").replace("'", "")
    word = _SAME.get(word, word)
    if word in FILLER:
        return word
    if len(word) > 4 and word.endswith("ies"):
        return f"{word[:-3]}y"
    if len(word) > 4 and word.endswith(("ches", "shes", "xes", "sses", "oes")):
        return word[:-2]
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word
