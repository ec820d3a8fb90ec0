"""The `triz_operator` route: distinct principles, each with a reason that is not filler."""

from collections.abc import Iterator
from typing import Any

from gigachad.checks.words import Text
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.object_lists import parse_objects
from gigachad.routes.shared.principles import PRINCIPLES, principle_number
from gigachad.routes.shared.prose import Shown, adds_nothing


@declare(version=2)
def verify_operators(output: str, task: Task, organ: Organ) -> Verdict:
    items = parse_objects(output, principle_id=int, why=str)
    return verdict_of(_faults(items, Shown(task, organ)))


def _faults(items: list[dict[str, Any]], shown: Shown) -> Iterator[Fault]:
    reasons: dict[int, Text] = {}
    for index, item in enumerate(items):
        number, why, place = item["principle_id"], Text(item["why"]), f"[{index}].why"
        if number not in PRINCIPLES:
            yield Fault("bad_operator", f"[{index}].principle_id is {brief(number)}, not 1-40")
        elif number in reasons:
            yield Fault("loop", f"[{index}].principle_id names principle {number} again")
        elif fault := shown.fault(why, place, None, idea=True):
            yield fault
        elif len(why.words) < 3 or (len(why.words) < 5 and principle_number(why.raw)):
            yield Fault("too_short", f"{place} gives no reason")
        elif any(adds_nothing(why, earlier) for earlier in reasons.values()):
            yield Fault("loop", f"{place} repeats an earlier reason")
        else:
            reasons[number] = why
