"""The `renderer` route: prose that holds a record's values and invents no number.

Numbers, times and dates may be written in any usual way, and nulls may be left out. Two values
that change places are noticed only where each stands beside the other's key.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from typing import Any

from gigachad.checks.filler import loops, sentences, unfilled_slot
from gigachad.checks.words import Text, stem
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.embedded import embedded_json
from gigachad.routes.shared.numbers import (
    NUMBER,
    SCALES,
    is_negation,
    multiplied,
    numbers_in,
    value_of,
)

MAX_VALUES = 2000
_PAIR = re.compile(
    r"(?:^|[,;] ?)([\w -]{1,40})(?:: |=) ?((?:[^,;\n:=]|[,:](?=\d))+)(?=$|[,;])", re.M
)
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:[T ](\d\d:\d\d)(?::00)?Z?)?")
_TIME = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)")
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_SCALED_KEY = re.compile(rf"{'|'.join(SCALES)}|_(?:k|m|mn|b)\b", re.IGNORECASE)
_RAW_JSON = re.compile(r"\{\s*[\"']?\w[\w ]{0,80}[\"']?\s?:")
_CLAUSE_END = re.compile(r"[,;.]| (?:and|but|while|though|although) ")
_PHRASE_END = re.compile(r"[,;.](?!\d)|\n| (?:and|but|while|with) ")
_DENIAL = re.compile(r" (?:not|never|no longer|\w{1,9}n't) (?:(?:an?|the|in|at|been|yet) ){0,2}")
_LINK = re.compile(r" (?:is|are|was|were|the|an?)(?= )")
_DENIES = re.compile(r"(?<![a-z])(?:not?|never|false|none)(?![a-z])|n't", re.IGNORECASE)


@declare(version=3)
def verify_rendering(output: str, task: Task) -> Verdict:
    record = embedded_json(task.input) or dict(_PAIR.findall(task.input))
    values = [(key, value) for key, value in _values(record, "") if value not in (None, "")]
    if not values:
        return Verdict(False, "bad_task", "the input holds no record with values")
    if len(values) > MAX_VALUES:
        return Verdict(False, "too_large", f"the record has over {MAX_VALUES:,} values")
    # A record that counts in millions has 1.2 where the text has "1.2 million".
    text = output if _SCALED_KEY.search(task.input) else multiplied(output)
    return verdict_of(_faults(Text(text), values, task))


def _values(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _values(member, name)
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, key)
    else:
        yield key, value


def _faults(text: Text, values: list[tuple[str, Any]], task: Task) -> Iterator[Fault]:
    given = Text(" | ".join(str(value) for _, value in values))
    if text.raw.strip() == task.input.strip() or (
        _RAW_JSON.search(text.raw) and not _RAW_JSON.search(given.raw)
    ):
        yield Fault("echo", "the answer is the record itself, and not prose")
    if slot := unfilled_slot(text.raw, given.raw):
        yield Fault("unfilled_slot", f"the slot {brief(slot)} is not filled in")
    said = sentences(text.raw)
    if (loops(text, share=0.6) and not loops(given)) or 2 * len(set(said)) <= len(said):
        yield Fault("loop", "the answer repeats itself")
    numbers = numbers_in(text.raw)
    for key, value in values:
        if not _is_told(key, value, text, numbers):
            yield Fault("value_lost", f"{key or 'a value'} ({brief(value)}) is not in the text")
    yield from _denied(text, values)
    yield from _exchanged(text, values)
    yield from _exchanged_texts(text, values)
    allowed = numbers_in(" | ".join([given.raw, *(key for key, _ in values)]))
    allowed |= {Decimal(int(hour) % 12 or 12) for hour, _ in _TIME.findall(given.raw)}
    for written in dict.fromkeys(NUMBER.findall(text.raw)):
        # "One" is as often a pronoun as a number.
        if value_of(written) not in allowed and written.lower() != "one":
            yield Fault("value_invented", f"the number {brief(written)} is not in the record")
    if len(values) > 2 and set(text.words) <= set(given.words):
        yield Fault("echo", "the answer is the record's values, and not prose")


def _denied(text: Text, values: list[tuple[str, Any]]) -> Iterator[Fault]:
    """A value that appears only after "not", where the record denies nothing."""
    affirmed = _DENIAL.sub(" ~", text.spaced)
    if affirmed == text.spaced or any(
        value is False or value == 0 or _DENIES.search(f"{key} {value}") for key, value in values
    ):
        return
    for key, value in values:
        wanted = Text(value if isinstance(value, str) else "")
        if text.holds(wanted) and wanted.spaced not in affirmed:
            yield Fault("negation_changed", f"{key or 'a value'} ({brief(value)}) is denied")


def _exchanged(text: Text, values: list[tuple[str, Any]]) -> Iterator[Fault]:
    """Two keys that are each named beside a number that is not theirs."""
    held: defaultdict[str, set[Decimal]] = defaultdict(set)
    for key, value in values:
        if NUMBER.fullmatch(str(value)):
            for root in _key_stems(key):
                held[root].add(value_of(str(value)))
    misplaced: dict[Decimal, str] = {}
    for phrase in _PHRASE_END.split(text.raw):
        roots, numbers = Text(phrase).stems & held.keys(), numbers_in(phrase)
        if roots and len(numbers) == 1 and not any(numbers <= held[root] for root in roots):
            misplaced[numbers.pop()] = phrase.strip()
    if len(misplaced) > 1:
        where = " and ".join(map(brief, list(misplaced.values())[:2]))
        yield Fault("number_changed", f"numbers have changed places in {where}")


def _exchanged_texts(text: Text, values: list[tuple[str, Any]]) -> Iterator[Fault]:
    """Two keys that are each followed by the other's text, and never by their own."""
    owners: defaultdict[str, set[str]] = defaultdict(set)
    for key, value in values:
        if isinstance(value, str) and _key_text(key).words and Text(value).words:
            owners[Text(value).spaced].add(_key_text(key).spaced)
    keys = set().union(*owners.values())
    said = _LINK.sub("", text.spaced)
    moves = set()
    for phrase, own in owners.items():
        pieces = said.split(_LINK.sub("", phrase))[:-1]
        named = {key for piece in pieces[:20] for key in keys if f"{piece} ".endswith(key)}
        if not named & own:
            moves |= set(product(own, named))
    if swapped := sorted(move for move in moves if move[::-1] in moves):
        where = " and ".join(brief(key.strip()) for key in swapped[0])
        yield Fault("value_lost", f"the values of {where} have changed places")


def _key_text(key: str) -> Text:
    return Text(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key))


def _key_stems(key: str) -> frozenset[str]:
    return Text(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)).stems


def _is_told(key: str, value: Any, text: Text, numbers: set[Decimal]) -> bool:
    if isinstance(value, bool):
        return _flag_is_told(key, value, text)
    written = str(value).strip()
    if not isinstance(value, str) or NUMBER.fullmatch(written):
        ordinals = {
            Decimal(n) for n, word in enumerate(_ORDINALS.split()) if word in text.vocabulary
        }
        return value_of(written) in numbers or value_of(written) in ordinals
    if (time := _TIME.fullmatch(written)) and _time_is_told(int(time[1]), time[2], text):
        return True
    if date := _DATE.fullmatch(written):
        month = _MONTHS.split()[int(date[2]) - 1]
        if any(word.startswith(month) for word in text.words):
            on_time = date[4] is None or _is_told(key, date[4], text, numbers)
            return on_time and {Decimal(date[1]), Decimal(date[3])} <= numbers
    wanted = Text(written)
    if not wanted.words:
        return written in text.raw
    phrase = wanted.spaced[:-1]
    forms = (phrase, f"{phrase}'s", f"{phrase}s", re.sub(r"(?<=[sxh])$", "es", phrase))
    return any(f"{form} " in text.spaced for form in (*forms, re.sub("y$", "ies", phrase)))


def _time_is_told(hour: int, minute: str, text: Text) -> bool:
    """As "9:05", or on the twelve-hour clock."""
    half = "p" if hour >= 12 else "a"
    minutes = f"(?: {minute})?" if minute == "00" else f" {minute}"
    told = rf" {hour} {minute} (?![ap] ?m )| 0?{hour % 12 or 12}{minutes} ?{half} ?m "
    return re.search(told, text.spaced) is not None


def _flag_is_told(key: str, value: bool, text: Text) -> bool:
    """Prose says "in stock" or "not in stock", where the record says true or false."""
    topic = _key_stems(key)
    for clause in _CLAUSE_END.split(text.raw):
        words = Text(clause).words
        stems = {stem(word) for word in words}
        prefixed = {stem(word[2:]) for word in words if word.startswith(("un", "in"))}
        if topic & (stems | prefixed) or (not topic and str(value).lower() in words):
            denied = bool(topic & prefixed - stems) or any(
                is_negation(word) or word in ("false", "out", "off", "disabled") for word in words
            )
            if denied != value:
                return True
        elif words[-2:] == ["is", "on" if value else "off"]:
            return True
    return False
