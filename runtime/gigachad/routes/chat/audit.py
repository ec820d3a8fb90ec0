"""One reply can suit many requests, and a greeting may be returned."""

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.damage import Damaged

MAY_BE_RIGHT = {"another_task", "copied_example", "echo"}


def harmless(good: str, task: Task, organ: Organ) -> Damaged:
    yield "lead_in", f"Certainly. {good}"
    yield "curly_apostrophes", good.replace("'", "’")
