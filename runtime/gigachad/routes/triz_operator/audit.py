"""Lists of principles with one item spoilt."""

import json

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import (
    DROP,
    Damaged,
    filler,
    other_examples,
    replace_at,
)

NEEDS_KEY = {"another_task"}


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    answer = json.loads(good)
    for kind, text in filler(answer[0]["why"], task):
        yield kind, replace_at(answer, (0, "why"), text)
    for number in (0, 41):
        yield "changed_number", replace_at(answer, (0, "principle_id"), number)
    for value in (True, "1", 1.5):
        yield "wrong_type", replace_at(answer, (0, "principle_id"), value)
    yield from (("dropped_field", replace_at(answer, (0, key), DROP)) for key in answer[0])
    yield from (("copied_example", answer + shown[:1]) for shown in other_examples(organ, task))
    yield "loop", answer[:1] * 3


def harmless(good: str, task: Task, organ: Organ) -> Damaged:
    yield "other_order", json.loads(good)[::-1]
