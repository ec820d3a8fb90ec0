"""Finding the numbers in a text, and reading each as a whole."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction

Numeral = re.Match[str]
_LONGEST = 400
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * place for place, word in enumerate(_TENS.split(), 2)
}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALE = "|".join(SCALES)
_WORD = "|".join(sorted(WORDS, key=len, reverse=True))
_SMALL = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?:{'|'.join(_UNITS.split()[1:10])})|{_WORD})\b"
SPELT = re.compile(
    rf"\b(?:(?:minus|negative) )?(?:{_SMALL}|a(?= (?:{_SCALE})\b))"
    rf"(?: (?:{_SCALE})\b(?:,?[ ](?:and )?{_SMALL})?){{0,8}}",
    re.IGNORECASE,
)
_SPACES = "\u00a0\u2009\u202f'’"
_NUMERAL = re.compile(
    rf"""
    (?P<sign>(?<![\w)\]%}}])[-−–](?:\\?[$€£¥₹])?|\b(?:minus|negative)[ ](?<!\d[ ]minus[ ]))?
    (?:
      (?P<other>(?<![\d.])(?:                      # Times, dates, versions, powers and roots
        \d++(?::\d++)++ | \d++(?:/\d++){{2,}}+ | \d{{4}}-\d\d-\d\d
        | (?![1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}+(?!\.?\d))\d++(?:\.\d++){{2,}}+
        | (?:\d*+(?:\\sqrt\{{?|√)|(?:\d++|\))\^\{{?-?)\d++ | \d++(?:[ ]?(?:\\pi\b|π)|[²³]) ))
    | (?<![A-Za-z_\d])(?:(?P<whole>\d++)[ ]?)?(?:
        \\[dt]?frac\{{(?P<over>-?\d++)\}}\{{(?P<under>\d++)\}} | (?P<glyph>[¼-¾⅐-⅞]) )
    | (?<![A-Za-z_\d])(?:(?P<units>\d++)[ ])?(?P<top>\d++)[ ]?[/⁄][ ]?(?P<bottom>\d++)(?![.,]\d)
    | (?:(?<![A-Za-z_\d^])(?<!\^\{{)|(?<=\b[A-Z]{{3}}))(?:
        (?P<grouped>[1-9]\d{{0,2}}(?:(?:,\d\d(?=,)){{1,5}}+,\d{{3}}|(?:(?:[,{_SPACES}]|\{{,\}}|\\,)\d{{3}})++)
          (?!\d)(?:\.\d++)?)
        | (?P<continental>[1-9]\d{{0,2}}(?:(?:[.{_SPACES}]\d{{3}})++,\d++|(?:\.\d{{3}}){{2,}}+)
          | (?<!\d,)(?:0,\d++|\d++,\d\d?)(?![.,]?\d))
        | (?P<plain>\d++(?:\.\d++)?|(?<![.)])\.\d++) )
      (?:(?:[eE]|[ ]?(?:[x×*]|\\times)[ ]?10\^\{{?)(?P<power>[-−+]?\d{{1,3}})(?!\d)\}}?)?
    )
    (?:[ ](?P<scale>(?i:{_SCALE}))\b)?
    (?P<percent>[ ]?(?:\\?%|per[ ]?cent\b))?
    """,
    re.VERBOSE,
)
_WIDE = {code: code - 0xFEE0 for code in map(ord, "－．％／０１２３４５６７８９")}


def narrowed(text: str) -> str:
    """With full-width digits and signs as ASCII. NFKC would also turn 5² into 52."""
    return text.translate(_WIDE)


def numerals(text: str, start: int = 0) -> Iterator[Numeral]:
    return _NUMERAL.finditer(text, start)


def bare_number(text: str) -> Fraction | None:
    """The value of a text that is one number, with no unit, word or fraction bar."""
    found = _NUMERAL.fullmatch(narrowed(text).removeprefix("+"))
    is_bare = found and (found["plain"] or found["grouped"]) and len(found["sign"] or "") <= 1
    return value_of(found) if found and is_bare and not found["percent"] else None


def value_of(numeral: Numeral) -> Fraction | None:
    """None for what only looks like a number, such as 3:30 or 1/0."""
    if numeral.re is SPELT:
        return _spelt_value(numeral[0].lower())
    if numeral["other"] or len(numeral[0]) > _LONGEST:
        return None
    if bottom := numeral["under"] or numeral["bottom"]:
        if not int(bottom):
            return None
        value = Fraction(int(numeral["over"] or numeral["top"]), int(bottom))
    elif numeral["glyph"]:
        value = Fraction(unicodedata.numeric(numeral["glyph"])).limit_denominator(10)
    elif digits := numeral["continental"]:
        value = Fraction(re.sub(r"[^\d,]", "", digits).replace(",", "."))
    else:
        value = Fraction(re.sub(r"[^\d.]", "", numeral["grouped"] or numeral["plain"]))
    value += int(numeral["whole"] or numeral["units"] or 0)
    value *= Fraction(10) ** int((numeral["power"] or "0").replace("−", "-"))
    value *= SCALES.get((numeral["scale"] or "").lower(), 1)
    return -value if numeral["sign"] else value


def _spelt_value(text: str) -> Fraction:
    total = group = 0
    for word in re.split("[ ,-]", text):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += WORDS.get(word, 0)
    return Fraction(total + group) * (-1 if text.startswith(("minus", "negative")) else 1)
