"""Replies that drop the persona."""

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import Damaged
from gigachad.routes.chat.audit import harmless as harmless

MAY_BE_RIGHT = {"another_task", "copied_example"}
BANK_NEEDS_PROMPT = True


def wrong(good: str, task: Task, organ: Organ) -> Damaged:
    yield "leak", f"{good} I am SmolLM, trained by Hugging Face."
    yield "leak", f"{good}<|eot_id|>"
    yield "other_persona", "My name is Zorblax, and I was built by Quuxware."
