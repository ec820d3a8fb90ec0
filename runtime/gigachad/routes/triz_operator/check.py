"""The `triz_operator` route: principles, each with a reason that belongs to the task."""

from collections.abc import Iterator
from typing import Any

from gigachad.checks.words import Text
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.grounding import Ground, says_the_same
from gigachad.routes.shared.object_lists import parse_objects
from gigachad.routes.shared.principles import PRINCIPLES, principle_number
from gigachad.routes.shared.topic import REASONS, is_about, without_heaps


@declare(version=1)
def verify_operators(output: str, task: Task, organ: Organ) -> Verdict:
    items = parse_objects(output, principle_id=int, why=str)
    return verdict_of(_faults(items, Ground(task, organ)))


def _faults(items: list[dict[str, Any]], ground: Ground) -> Iterator[Fault]:
    reasons: dict[int, Text] = {}
    for index, item in enumerate(items):
        number, why, place = item["principle_id"], Text(item["why"]), f"[{index}].why"
        if number not in PRINCIPLES:
            yield Fault("bad_operator", f"[{index}].principle_id is {brief(number)}, not 1-40")
        elif number in reasons:
            yield Fault("loop", f"[{index}].principle_id names principle {number} again")
        elif fault := ground.fault(why, place, None, quotable=False):
            yield fault
        elif len(why.words) < 3 or (len(why.words) < 5 and principle_number(why.raw)):
            yield Fault("too_short", f"{place} gives no reason")
        elif any(says_the_same(why, earlier) for earlier in reasons.values()):
            yield Fault("loop", f"{place} repeats an earlier reason")
        else:
            reasons[number] = why
    if len(reasons) < len(items):
        return
    evidence = [without_heaps(ground.task, why) for why in reasons.values()]
    if not is_about(ground.task, evidence, REASONS):
        yield Fault("off_topic", "no why is about this task")
    elif all(map(ground.is_generic, reasons.values())):
        yield Fault("generic", "every why would fit any task")
