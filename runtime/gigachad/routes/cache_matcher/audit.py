"""Answers that are not exactly one listed name."""

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import Damaged

NEEDS_KEY = {"another_task", "copied_example"}


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    yield "hedged_choice", f"{good} or none"
    yield "unlisted_choice", f"{good}_9"
    yield "quoted_choice", f'"{good}"'
