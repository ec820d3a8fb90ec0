"""The `facts` scorer: the answer supports each statement of the row's `facts`."""

import json
import math
import re
from itertools import pairwise, product
from typing import Any

from gigachad.backends import entailment
from gigachad.backends.entailment.passages import nearest_first, sentences, windows, words
from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import parse_json

Fact = list[str]
"""Wordings, of which one must be supported."""

# In log odds, by logistic regression on answers to other tasks than the suites' and the tests'.
_AGAINST, _DENIAL, _ENOUGH, _CLOSE = 1.4, 0.6, 8.5, 4.5
_CONTRADICTED = 0.9
_STEM = 5
_CLAUSE = re.compile(r"; |,? (?:and|but|or|yet) ")


@declare(version=f"3 {entailment.VERSION}", needs="facts")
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
    statements = [sentence for sentence in sentences(text) if not sentence.endswith("?")]
    premises = windows(statements)
    parts = statements + [c for s in statements for c in _CLAUSE.split(s)]
    misses = []
    for fact in key:
        if not _supports(premises, fact):
            misses.append((f"it does not support {fact[0]!r}", "unsupported"))
        elif len(set(parts)) > 1 and (denial := _denial(parts, fact, key)):
            misses.append((f"{denial!r} contradicts {fact[0]!r}", "contradicted"))
    return Score(False, 1 - len(misses) / len(key), *misses[0]) if misses else Score(True)


def _denial(parts: list[str], fact: Fact, key: list[Fact]) -> str | None:
    """A part that says the opposite, in an answer that as a whole has it both ways."""
    for part, wording in product(dict.fromkeys(parts), fact):
        stems = set(_stems(wording))
        unshared = len(stems.difference(_stems(part)))
        # The model finds contradictions between texts that are about different things.
        if 2 * unshared > len(stems):
            continue
        [relation] = entailment.relations([(part, wording)])
        if relation.contradiction < _CONTRADICTED:
            continue
        # Half of a key may seem to deny the other half: thick for this, and thin for that.
        if unshared <= 1 or not any(_supports([part], other) for other in key):
            return part
    return None


def _supports(premises: list[str], fact: Fact) -> bool:
    return any(
        _says(premise, wording)
        for premise in nearest_first(premises, " ".join(fact))
        for wording in nearest_first(fact, premise)
    )


def _says(premise: str, wording: str) -> bool:
    """Plain entailment refuses a paraphrase that leaves a noun implicit, so the model is asked
    loosely, and in a close call also whether the premise contradicts having said no such thing.
    """
    wording = wording[0].lower() + wording[1:]
    [loosely] = entailment.relations([(premise, f"In a sense, {wording}")])
    margin = _odds(loosely.entailment) - _AGAINST * _odds(loosely.contradiction) - _ENOUGH
    if abs(margin) < _CLOSE:
        [denied] = entailment.relations([(premise, f"Nothing suggests that {wording}")])
        margin += _DENIAL * _odds(denied.contradiction)
    return margin > 0


def _odds(probability: float) -> float:
    return math.log((probability + 1e-9) / (1 - probability + 1e-9))


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in words(text)]


def _is_word_dump(text: str, key: list[Fact]) -> bool:
    """Much of the key's words and little else, out of order. The model reads sense into those."""
    wordings = [_stems(wording) for fact in key for wording in fact]
    vocabulary = {word for wording in wordings for word in wording}
    said = _stems(text)
    if len(said) < 4 or sum(word in vocabulary for word in said) < 0.85 * len(said):
        return False
    known = {pair for wording in wordings for pair in pairwise(wording)}
    pairs = (pair for run in re.split(r"[,;\n]", text) for pair in pairwise(_stems(run)))
    return 3 * sum(pair in known for pair in pairs) < len(said) - 1
