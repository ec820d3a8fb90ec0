"""Dates that are written in different ways. One with two readings, as 03/05/2024, has none."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

_LONGEST = 40
# `fromisoformat` alone also takes codes such as 20240305 and 2024-03-05-0012.
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_ORNAMENT = re.compile(r"(?i)(?<=\d)(?:st|nd|rd|th)\b(?: of\b)?|(?<=[a-z])\.|,|(?<=\bsep)t\b\.?")
_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d"),
    *(f"{one}{mark}{two}{mark}%Y" for one, two in (("%d", "%m"), ("%m", "%d")) for mark in "/.-"),
    *("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y"),
)


def same_moment(one: str, other: str) -> bool:
    """A date is its own midnight, and a time with a zone never equals one without."""
    if max(len(one), len(other)) > _LONGEST or not (moment := _moment(other.strip())):
        return False
    return moment == _moment(one.strip())


@lru_cache(maxsize=4096)
def _moment(text: str) -> datetime | None:
    readings = set()
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            readings.add(datetime.fromisoformat(text))
    elif _YEAR.search(text):
        plain = _ORNAMENT.sub(" ", text).strip()
        for form in _FORMATS:
            with suppress(ValueError):
                readings.add(datetime.strptime(plain, form))
    return readings.pop() if len(readings) == 1 else None
