"""`answer`: a free-text answer means the same as the key. It needs no model."""

import re
from collections.abc import Iterator

from gigachad.core.errors import Refusal
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.scorers.answer.overlap import ENOUGH, overlap
from gigachad.scorers.answer.stance import is_guess, picks_another
from gigachad.scorers.answer.words import words
from gigachad.scorers.keys import compared, texts

_LONGEST = 20_000
_POLARITY = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_REMARK = re.compile(r"(?<=[a-z]{5})\. |; | - ")
_APPOSITION = re.compile(r"(?<=[^\W\d]{3}), (?!\d)")
_ASIDE = re.compile(r"\([^()]*\)")


@declare(version=1, needs="expected")
def answer(output: str, task: Task) -> Score:
    keys = texts(task.expected)
    if len(output) > _LONGEST:
        raise Refusal(f"over {_LONGEST:,} characters would hold any key by chance", "too_large")
    said, question = words(output), [word.text for word in words(task.input)]
    asked = set(question)
    if len(said) > 3 and [word.text for word in said] == question:
        return Score(False, reason="the answer repeats the question", code="echo")
    if wanted := _polarity(keys):
        return compared(bool(said) and _POLARITY.get(said[0].text) == wanted, keys[0], output)
    wordings = dict.fromkeys(wording for key in keys for wording in _wordings(key))
    found = {wording: overlap(words(wording), said, asked) for wording in wordings}
    best = max(found, key=lambda wording: found[wording].share)
    share = found[best].share
    if share < ENOUGH:
        return Score(False, share, f"expected {brief(keys[0])}, got {brief(output)}")
    places = {place for one in found.values() if one.share >= ENOUGH for place in one.places}
    if is_guess(said, places, asked, 1 + best.count(",")):
        return Score(False, 0, f"{brief(best)} is one of several guesses", "hedged")
    if picks_another(said, places, question):
        return Score(
            False, 0, f"the answer does not pick {brief(best)} from the question's options"
        )
    return Score(True, share)


def _polarity(keys: list[str]) -> str | None:
    """Yes and no are too common to look for anywhere but at the start."""
    found = {_POLARITY.get(key.lower().rstrip(".")) for key in keys}
    return found.pop() if len(found) == 1 else None


def _wordings(key: str) -> Iterator[str]:
    """A key often explains itself after the answer, or in brackets."""
    yield (bare := _ASIDE.sub(" ", key).strip() or key)
    yield from re.split(r",? or ", bare)
    head = _REMARK.split(bare)[0]
    yield head
    if " and " not in head:
        yield _APPOSITION.split(head)[0]
