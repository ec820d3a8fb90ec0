"""Repairs that lose, change or invent a value."""

import json
from itertools import islice

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import (
    DROP,
    MAX_LEAVES,
    Damaged,
    as_text,
    replace_at,
    walk,
)


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    answer = json.loads(good)
    yield "invented_field", answer | {"added": 1} if isinstance(answer, dict) else [*answer, 1]
    for path, leaf in islice(walk(answer), MAX_LEAVES):
        yield "dropped_field", replace_at(answer, path, DROP)
        if isinstance(leaf, str):
            yield "changed_text", replace_at(answer, path, f"{leaf}x")
        else:
            yield "wrong_type", replace_at(answer, path, as_text(leaf))
        if type(leaf) in (int, float):
            yield "changed_number", replace_at(answer, path, leaf + 1)
