"""The `contradiction_extractor` route: the first two fields of an `ariz` answer."""

from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.ariz.check import PHYSICAL, TECHNICAL, verify_fields


@declare(version=2)
def verify_contradictions(output: str, task: Task, organ: Organ) -> Verdict:
    return verify_fields(output, task, organ, (TECHNICAL, PHYSICAL))
