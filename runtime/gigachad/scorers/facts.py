"""The `facts` scorer: the answer supports each statement of the row's `facts`."""

import json
import math
import re
from itertools import pairwise
from typing import Any

from gigachad.backends import entailment
from gigachad.backends.entailment.passages import nearest_first, windows, words
from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import parse_json

Fact = list[str]
"""Wordings, of which one must be supported."""

_SUPPORTED = -1.0


def facts(output: str, task: Task) -> Score:
    if not isinstance(task.facts, dict):
        return _judge(output, _read_key(task.facts))
    keys = {field: _read_key(key) for field, key in task.facts.items()}
    if not keys:
        raise GigachadError("`facts` names no field")
    answer = parse_json(output)
    if not isinstance(answer, dict):
        raise Refusal("the answer is not a JSON object")
    scores = {
        field: Score(False, reason="missing", code="missing_field")
        if answer.get(field) is None
        else _judge(_as_text(answer[field]), key)
        for field, key in keys.items()
    }
    fields = {field: score.ok for field, score in scores.items()}
    supported = sum(scores[field].value * len(key) for field, key in keys.items())
    value = supported / sum(map(len, keys.values()))
    for field, score in scores.items():
        if not score.ok:
            return Score(False, value, f"{field}: {score.reason}", score.code, fields)
    return Score(True, fields=fields)


def _read_key(key: Any) -> list[Fact]:
    listed = key if isinstance(key, list | tuple) else [key]
    found = [list(fact) if isinstance(fact, list | tuple) else [fact] for fact in listed]
    if not (
        found and all(found) and all(isinstance(w, str) and words(w) for f in found for w in f)
    ):
        raise GigachadError(
            "`facts` must list statements, each as text or as a list of wordings,"
            f" not {repr(key)[:80]}"
        )
    return [[wording.strip() for wording in fact] for fact in found]


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(map(_as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _judge(text: str, key: list[Fact]) -> Score:
    if _is_word_dump(text, key):
        return Score(False, reason="it lists the key's words and states nothing", code="word_dump")
    premises = windows(text)
    missing = [fact for fact in key if not _supports(premises, fact)]
    if not missing:
        return Score(True)
    reason = f"it does not support {missing[0][0]!r}"
    return Score(False, 1 - len(missing) / len(key), reason, "unsupported")


def _supports(premises: list[str], fact: Fact) -> bool:
    return any(
        _evidence(premise, wording) > _SUPPORTED
        for premise in nearest_first(premises, " ".join(fact))
        for wording in nearest_first(fact, premise)
    )


def _evidence(premise: str, wording: str) -> float:
    """A sum of log odds: the wording follows, it is not contradicted, and its denial is.

    Entailment alone refuses a paraphrase that leaves a noun implicit. The model is less literal
    about contradiction.
    """
    denial = f"It is not true that {wording[0].lower()}{wording[1:]}"
    stated, denied = entailment.relations([(premise, wording), (premise, denial)])
    return _odds(stated.entailment) - _odds(stated.contradiction) + _odds(denied.contradiction)


def _odds(probability: float) -> float:
    return math.log((probability + 1e-9) / (1 - probability + 1e-9))


def _is_word_dump(text: str, key: list[Fact]) -> bool:
    """Much of the key's words and little else, out of order. The model reads sense into those."""
    wordings = [words(wording) for fact in key for wording in fact]
    vocabulary = {word for wording in wordings for word in wording}
    said = words(text)
    if len(said) < 4 or sum(word in vocabulary for word in said) < 0.85 * len(said):
        return False
    known = {pair for wording in wordings for pair in pairwise(wording)}
    pairs = (pair for run in re.split(r"[,;\n]", text) for pair in pairwise(words(run)))
    return 3 * sum(pair in known for pair in pairs) < len(said) - 1


vars(facts).update(version=f"1 {entailment.VERSION}", needs="facts")
