"""Numbers and negations in prose, which a faithful answer leaves as they were."""

import re
from decimal import MAX_EMAX, MAX_PREC, Context, Decimal

_SPELT = {
    word: Decimal(value)
    for words, values in (
        ("zero one two three four five six seven eight nine ten eleven twelve", range(13)),
        ("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
    )
    for word, value in zip(words.split(), values, strict=True)
}
NUMBER = re.compile(
    r"(?:(?<![\w.%)])[-−][$€£]?|\b(?:minus|negative) )?"
    r"(?:\d{1,3}(?:,\d{3}){1,12}(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?(?:e[-+]?\d{1,3}\b)?|(?<![\w.])\.\d+)"
    rf"|\b(?:[a-z]{{3,5}}ty-)?(?:{'|'.join(_SPELT)})\b",
    re.IGNORECASE | re.ASCII,
)
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "trillion": 10**12}
SCALES |= dict.fromkeys(("billion", "bn"), 10**9)
_NEGATION = re.compile(
    r"no[tn]?|never|none|nor|neither|without|cannot|nobody|nothing|nowhere|\w+n't"
    r"|nicht|kein(?:e[mnrs]?)?|nie|ohne|pas|jamais|sans|nunca|não|niet|geen|не|нет|[不没沒未]"
)
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)
_SCALED = re.compile(rf"(?:((?>{NUMBER.pattern})) ?|\b)({'|'.join(SCALES)})s?\b|\d+", NUMBER.flags)
_DIGITS = re.compile(r"[\d.].*")


def value_of(written: str) -> Decimal:
    """The value of a match of NUMBER: `1,200.50`, `minus 3` or `forty-two`."""
    if digits := _DIGITS.search(written):
        value = Decimal(digits[0].replace(",", ""))
        return value.copy_negate() if digits.start() else value
    return sum((_SPELT.get(word, Decimal()) for word in written.lower().split("-")), Decimal())


def multiplied(text: str) -> str:
    """With "1.2 million" as 1200000."""

    def plain(found: re.Match[str]) -> str:
        if not found[2]:
            return found[0]
        value = _EXACT.multiply(value_of(found[1] or "1"), SCALES[found[2].lower()])
        return f"{value.normalize(_EXACT):f}"

    return _SCALED.sub(plain, text)


def numbers_in(text: str) -> set[Decimal]:
    return set(map(value_of, set(NUMBER.findall(text))))


def is_negation(word: str) -> bool:
    return _NEGATION.fullmatch(word) is not None
