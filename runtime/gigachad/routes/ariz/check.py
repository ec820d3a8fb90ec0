"""The `ariz` route: the shape, and no field of filler. Only the key tells whether it is right."""

import re
from collections.abc import Iterator
from typing import Any

from gigachad.checks.filler import loops
from gigachad.checks.words import Text, strings
from gigachad.core.errors import Refusal
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.parsing.strict import parse_json
from gigachad.routes.shared.principles import is_misnamed, principle_number
from gigachad.routes.shared.prose import Shown, adds_nothing

TECHNICAL, PHYSICAL, IFR = "technical_contradiction", "physical_contradiction", "ifr"
RESOURCES, OPERATORS, MOVES = "resources", "triz_operators", "candidate_moves"
_SENTENCES = (TECHNICAL, PHYSICAL, IFR)
_MIN_CHARACTERS = 8
_NO_RESOURCE = re.compile(r" (?:n a|none|null|unknown|(?:resource|item) ?\w?) ")
# "Both thick (for strength) and thick (for warmth)".
_SAME_TWICE = re.compile(r" both (?!able )(\w{4,30}) (?:.{0,200} )?and \1 ")
MAX_ITEMS = 100


@declare(version=2)
def verify_ariz(output: str, task: Task, organ: Organ) -> Verdict:
    return verify_fields(output, task, organ, (*_SENTENCES, RESOURCES, OPERATORS, MOVES))


def verify_fields(output: str, task: Task, organ: Organ, fields: tuple[str, ...]) -> Verdict:
    try:
        answer = parse_json(output)
    except Refusal as refusal:
        return Verdict(False, refusal.code, str(refusal), shape=False)
    if not isinstance(answer, dict):
        return verdict_of([Fault("wrong_type", "the answer is not a JSON object")], shape=False)
    misshapen = {field: fault for field in fields if (fault := _shape_fault(answer, field))}
    # The well-formed fields are judged too, because a repair keeps whatever is not named.
    sound = {field: answer[field] for field in fields if field not in misshapen}
    filler = filter(None, _filler_faults(sound, Shown(task, organ)))
    return verdict_of([*misshapen.values(), *filler], shape=not misshapen)


def _shape_fault(answer: dict[str, Any], field: str) -> Fault | None:
    if field not in answer:
        return Fault("missing_field", f"{field} is missing", field)
    value = answer[field]
    if field in _SENTENCES:
        if not isinstance(value, str):
            return Fault("wrong_type", f"{field} is not a string", field)
        if len(value.strip()) < _MIN_CHARACTERS:
            return Fault("too_short", f"{field} is under {_MIN_CHARACTERS} characters", field)
    elif not isinstance(value, list):
        return Fault("wrong_type", f"{field} is not a list", field)
    elif not value:
        return Fault("empty_list", f"{field} is an empty list", field)
    elif len(value) > MAX_ITEMS:
        return Fault("too_large", f"{field} has over {MAX_ITEMS} items", field)
    elif field == OPERATORS:
        for operator in value:
            if principle_number(operator) is None:
                reason = f"{field} has {brief(operator)}, which is not a TRIZ principle 1-40"
                return Fault("bad_operator", reason, field)
    return None


def _filler_faults(answer: dict[str, Any], shown: Shown) -> Iterator[Fault | None]:
    said: dict[str, Text] = {}
    for field, value in answer.items():
        if field in _SENTENCES:
            text = Text(value)
            fault = shown.fault(text, field, field) or _repeat(text, field, said)
            if not fault and field != TECHNICAL and shown.task.holds(text):
                fault = Fault("echo", f"{field} only repeats the task", field)
            if not fault and field == PHYSICAL and _SAME_TWICE.search(text.spaced):
                fault = Fault("loop", f"{field} asks for the same thing twice", field)
            if not fault:
                said[field] = text
            yield fault
        elif field == OPERATORS:
            yield _operators_fault(value)
        else:
            items = [Text(" ".join(strings(item))) for item in value]
            yield from (_resource_faults if field == RESOURCES else _move_faults)(items, shown)
            yield from (_repeat(item, field, said) for item in items if len(item.words) > 2)
            if len({item.spaced for item in items}) < len(items):
                yield Fault("loop", f"{field} has an item twice", field)


def _repeat(text: Text, field: str, said: dict[str, Text]) -> Fault | None:
    for earlier, other in said.items():
        if adds_nothing(text, other):
            return Fault("repeated_field", f"{field} repeats {earlier}", field)
    return None


def _operators_fault(operators: list[Any]) -> Fault | None:
    if len(set(map(principle_number, operators))) < len(operators):
        return Fault("loop", f"{OPERATORS} names a principle twice", OPERATORS)
    for operator in filter(is_misnamed, operators):
        reason = f"{OPERATORS} has {brief(operator)}, whose number and name disagree"
        return Fault("bad_operator", reason, OPERATORS)
    return None


def _resource_faults(items: list[Text], shown: Shown) -> Iterator[Fault]:
    if any(shown.is_placeholder(item) or _NO_RESOURCE.fullmatch(item.spaced) for item in items):
        yield Fault("placeholder", f"{RESOURCES} holds a placeholder", RESOURCES)
    if any(map(loops, items)):
        yield Fault("loop", f"{RESOURCES} repeats itself", RESOURCES)
    # One short item among several may match an example's by chance.
    if 2 * sum(map(shown.is_an_examples, items)) > len(items):
        yield Fault("copied_example", f"{RESOURCES} is copied from an example", RESOURCES)
    if any(adds_nothing(item, shown.task) for item in items):
        yield Fault("echo", f"{RESOURCES} only repeats the task", RESOURCES)


def _move_faults(items: list[Text], shown: Shown) -> Iterator[Fault | None]:
    for index, item in enumerate(items):
        yield shown.fault(item, f"{MOVES}[{index}]", MOVES, idea=True)
