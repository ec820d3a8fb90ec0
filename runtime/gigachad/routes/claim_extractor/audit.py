"""Claims that the source does not make."""

import json
import re

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import (
    DROP,
    Damaged,
    changed_numbers,
    other_examples,
    replace_at,
)

_NEGATION = re.compile(r"\b(?:not|never) ")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|has|can|must) (?!not|no|never)")


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    answer = json.loads(good)
    yield "dropped_field", replace_at(answer, (0, "claim"), DROP)
    yield "loop", answer[:1] * 3
    yield from (("copied_example", answer + shown[:1]) for shown in other_examples(organ, task))
    for index, item in enumerate(answer):
        claim = item["claim"]
        texts = [("changed_number", text) for text in changed_numbers(claim, task)]
        texts.append(("invented_claim", f"{claim.rstrip('.')} because of sabotage."))
        if _NEGATION.search(claim):
            texts.append(("changed_negation", _NEGATION.sub("", claim, count=1)))
        else:
            texts.append(("changed_negation", _AUXILIARY.sub(r"\g<0>not ", claim, count=1)))
        yield from ((kind, replace_at(answer, (index, "claim"), text)) for kind, text in texts)


def harmless(good: str, task: Task, organ: Organ) -> Damaged:
    answer = json.loads(good)
    yield "other_order", answer[::-1]
    yield "lower_case", [{"claim": item["claim"].lower().rstrip(".")} for item in answer]
