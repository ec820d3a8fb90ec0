"""Prose that loses or invents a record's values."""

import re

from gigachad.checks.words import leaves
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import Damaged, changed_numbers
from gigachad.routes.shared.embedded import embedded_json


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    yield from (("changed_number", text) for text in changed_numbers(good, task))
    yield "invented_number", f"{good} That makes 7319 in all."
    yield "unfilled_slot", f"{good} Contact {{owner_name}}."
    values = [leaf for leaf in leaves(embedded_json(task.input)) if leaf is not None]
    if len(values) > 2:
        yield "echo", " ".join(map(str, values))
    for value in values:
        if isinstance(value, str) and value and value in good:
            yield "dropped_field", re.sub(f"(?i){re.escape(value)}", "it", good)


def harmless(good: str, task: Task, organ: Organ) -> Damaged:
    yield "lead_in", f"Certainly. {good}"
    yield "curly_apostrophes", good.replace("'", "’")
