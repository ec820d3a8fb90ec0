"""Analyses with one field spoilt."""

import json

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import (
    DROP,
    Damaged,
    as_text,
    filler,
    other_examples,
    replace_at,
)
from gigachad.routes.ariz.check import MOVES, OPERATORS, PHYSICAL, RESOURCES, TECHNICAL
from gigachad.routes.shared.principles import PRINCIPLES, principle_number

NEEDS_KEY = {"another_task"}


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    answer = json.loads(good)
    for field in sorted(answer.keys() & set((organ.schema or {}).get("required", answer))):
        value = answer[field]
        yield "dropped_field", replace_at(answer, (field,), DROP)
        yield "wrong_type", answer | {field: [value] if isinstance(value, str) else as_text(value)}
        if field == OPERATORS:
            yield from (("changed_number", answer | {field: [n]}) for n in (0, 41, "99 Magic"))
            continue
        for kind, text in filler(value if isinstance(value, str) else as_text(value[0]), task):
            yield kind, answer | {field: text if isinstance(value, str) else [text]}
        for shown in other_examples(organ, task):
            if isinstance(shown, dict) and field in shown:
                yield "copied_example", answer | {field: shown[field]}
    yield "repeated_field", answer | {PHYSICAL: answer[TECHNICAL]}
    for field in sorted(answer.keys() & {RESOURCES, MOVES}):
        yield "loop", answer | {field: answer[field][:1] * 3}
        yield "repeated_field", answer | {field: [answer[TECHNICAL]]}


def harmless(good: str, task: Task, organ: Organ) -> Damaged:
    answer = json.loads(good)
    yield "extra_field", answer | {"confidence": 0.8}
    if OPERATORS in answer:
        numbers = [principle_number(operator) or 1 for operator in answer[OPERATORS]]
        yield "operator_numbers", answer | {OPERATORS: numbers}
        yield "operator_names", answer | {OPERATORS: [PRINCIPLES[n][0] for n in numbers]}
