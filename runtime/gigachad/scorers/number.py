"""`number`: the final number is the key's. That is a marked one, or else the last."""

import re
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.scorers.keys import alternatives, is_number
from gigachad.scorers.matching import Matcher, exactly
from gigachad.scorers.numerals import SPELT, Numeral, narrowed, numerals, value_of

_MARKS = (
    re.compile(r"####(?=[ \t]*+[-−$€£¥₹\\.*]{0,4}\d)(?![ \t*]*+\d++[.)][ ]\w)"),  # No heading.
    re.compile(r"\\(?:boxed|fbox)\s?\{"),
    re.compile(r"(?i)\banswer[*_\"]{0,2}(?: ?[:=：]| is\b:?)"),
)
_LEAD_IN = re.compile(
    r"(?i)(?:[\s*_`\"$€£¥₹~≈({\[+]|\\[a-z]*+|[a-z] ?=|about|approximately|exactly|either){0,20}"
)
_ARITHMETIC = re.compile(r"(?:[ $€£()*+×÷/x−-]|\\times|\\cdot|\\div){0,12}")
_EQUALS = re.compile(r"[ )]{0,4}[=≈][ $€£*\\]{0,4}")
_OR = re.compile(r"(?i)(?: ?[^\W\d]{1,12})?[ ,*$)}]{1,4}or (?:maybe |perhaps |possibly )?[$€£*]*")
_COMMA = re.compile(r", ?[$€£]?")
_NOT = re.compile(r"(?i)(?:\bnot|n['’]t|\bnever|\brather than|≠) (?:be |equal (?:to )?)?[$€£*]*\Z")
_NEAR = 40
"""How many numbers around the final one are looked at."""


class Reading(NamedTuple):
    value: Fraction
    is_percent: bool = False
    text: str = ""


@declare(version=1, needs="expected")
def number(
    output: str, task: Task, *, tolerance: float = 0, relative_tolerance: float = 0
) -> Score:
    matcher = Matcher(tolerance=tolerance, relative_tolerance=relative_tolerance)
    keys = list(map(_read_key, alternatives(task.expected)))
    given = _final_number(output)
    if any(matcher.is_close(value, key.value) for key in keys for value in _like(given, key)):
        return Score(True)
    return Score(False, reason=f"expected {' or '.join(k.text for k in keys)}, got {given.text}")


def _like(given: Reading, key: Reading) -> Iterator[Fraction]:
    """Where only one side has a percent sign, 25% is both 25 and 0.25."""
    yield given.value
    if given.is_percent != key.is_percent:
        yield given.value / 100 if given.is_percent else given.value * 100


def _read_key(key: Any) -> Reading:
    try:
        if is_number(key):
            return Reading(exactly(key), text=str(key))
        if isinstance(key, str):
            return _final_number(key)
    except ValueError:
        pass
    raise GigachadError(f"the scorer number needs one number in `expected`, not {brief(key)}")


def _final_number(text: str) -> Reading:
    text = narrowed(text)
    for mark in _MARKS:
        for found in reversed(deque(mark.finditer(text), maxlen=_NEAR)):
            if marked := _marked(text, found.end()):
                return _reading(marked)
            if mark is _MARKS[-1] and (last := _last(text, found.end())):
                return _reading(last)
    if last := _last(text, 0):
        return _reading(last)
    raise Refusal("the answer gives no number", "no_answer")


def _marked(text: str, start: int) -> list[Numeral]:
    """The number right after a mark, or what the sum there comes to, with any rivals."""
    near = text[start : start + 2000]
    found = list(islice(numerals(near), _NEAR))
    if not found or not _LEAD_IN.fullmatch(near, 0, found[0].start()):
        spelt = list(islice(SPELT.finditer(near), _NEAR))
        if not spelt or not _LEAD_IN.fullmatch(near, 0, spelt[0].start()):
            return []
        if re.match(r" (?:of|that|which)\b", near[spelt[0].end() :]):
            return []
        found = spelt
    place = 0
    for later in range(1, len(found)):
        if _joins(_EQUALS, found[later - 1], found[later]):
            place = later
        elif not _joins(_ARITHMETIC, found[later - 1], found[later]):
            break
    return _with_rivals(found[place:])


def _last(text: str, start: int) -> list[Numeral]:
    found = deque(numerals(text, start), maxlen=_NEAR)
    if not found and not start:
        spelt = SPELT.finditer(text)  # In a sentence, "one" is mostly a pronoun.
        found.extend(one for one in spelt if one[0].lower() != "one" or len(text) < 6)
    stated = [one for one in found if not _NOT.search(text[max(0, one.start() - 30) : one.start()])]
    return _with_rivals(stated[::-1][:_NEAR])


def _with_rivals(found: list[Numeral]) -> list[Numeral]:
    """The first, and those that are offered beside it: "5 or 6", or a row of three or more."""
    for joint, size in ((_OR, 2), (_COMMA, 3)):
        row = found[:size]
        if len(row) == size and all(_joins(joint, *row[at : at + 2]) for at in range(size - 1)):
            return row
    return found[:1]


def _joins(joint: re.Pattern[str], *pair: Numeral) -> bool:
    one, other = sorted(pair, key=lambda numeral: numeral.start())
    return bool(joint.fullmatch(one.string, one.end(), other.start()))


def _reading(offered: list[Numeral]) -> Reading:
    readings = []
    for numeral in offered:
        if (value := value_of(numeral)) is None:
            raise Refusal(f"{brief(numeral[0])} is not a plain number", "no_answer")
        readings.append(Reading(value, bool(numeral.groupdict().get("percent")), numeral[0][:60]))
    first = readings[0]
    if any(first.value not in _like(other, first) for other in readings):
        raise Refusal("the answer offers more than one number", "hedged")
    return first
