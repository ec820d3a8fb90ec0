"""The `ariz` and `contradiction_extractor` routes: first the shape, then the grounding."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from gigachad.checks.filler import is_placeholder, loops
from gigachad.checks.words import Text, stem, strings
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.parsing.strict import parse_json
from gigachad.routes.shared.grounding import Ground, says_the_same
from gigachad.routes.shared.principles import is_misnamed, principle_number
from gigachad.routes.shared.prose import is_one_sided
from gigachad.routes.shared.topic import (
    TWO_SENTENCES,
    WHOLE_ANALYSIS,
    is_about,
    is_astray,
    without_heaps,
)
from gigachad.routes.shared.vocabulary import COMMON, EMPTY

TECHNICAL, PHYSICAL, IFR = "technical_contradiction", "physical_contradiction", "ifr"
RESOURCES, OPERATORS, MOVES = "resources", "triz_operators", "candidate_moves"
_SENTENCES = (TECHNICAL, PHYSICAL, IFR)
_MIN_CHARACTERS = 8
_ONE_TEMPLATE = 0.7
_ORDINAL = re.compile(
    r"\A\W{0,4}(?:\d{1,2}[.):] |(?:first|second|third|fourth|fifth|then|next|finally|or)\w{0,2}\b)",
    re.IGNORECASE,
)
_NO_RESOURCE = re.compile(r" (?:n a|none|null|unknown|(?:resource|item) ?\w?)? ")
MAX_ITEMS = 100


@declare(version=1)
def verify_ariz(output: str, task: Task, organ: Organ) -> Verdict:
    return _verify(output, task, organ, (*_SENTENCES, RESOURCES, OPERATORS, MOVES))


@declare(version=1)
def verify_contradictions(output: str, task: Task, organ: Organ) -> Verdict:
    return _verify(output, task, organ, (TECHNICAL, PHYSICAL))


def _verify(output: str, task: Task, organ: Organ, fields: tuple[str, ...]) -> Verdict:
    answer = parse_json(output)
    if not isinstance(answer, dict):
        return verdict_of([Fault("wrong_type", "the answer is not a JSON object")], shape=False)
    misshapen = {field: fault for field in fields if (fault := _shape_fault(answer, field))}
    # The well-formed fields are judged too, because a repair keeps whatever is not named.
    sound = {field: answer[field] for field in fields if field not in misshapen}
    ungrounded = _grounding_faults(sound, Ground(task, organ), organ)
    return verdict_of([*misshapen.values(), *ungrounded], shape=not misshapen)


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


def _grounding_faults(answer: dict[str, Any], ground: Ground, organ: Organ) -> Iterator[Fault]:
    said: dict[str, Text] = {}
    for field in (field for field in _SENTENCES if field in answer):
        text = Text(answer[field])
        fault = ground.fault(text, field, field, quotable=field == TECHNICAL)
        if fault := fault or _repeat(text, field, field, said) or _no_conflict(text, field, ground):
            yield fault
        else:
            said[field] = text
    parts = {
        field: said.get(field) or Text(" ".join(strings(answer[field])))
        for field in answer
        if field != OPERATORS
    }
    parts |= {field: without_heaps(ground.task, text) for field, text in said.items()}
    # With a sentence already at fault, too little is left to judge the whole by.
    all_sound = said and len(said) == sum(field in answer for field in _SENTENCES)
    bar = WHOLE_ANALYSIS if len(parts) > 2 else TWO_SENTENCES
    if all_sound and not is_about(ground.task, _evidence(parts, ground), bar):
        yield Fault("off_topic", "the answer is not about this task")
        return
    astray = [field for field in said if is_astray(ground.task, parts, field)]
    # The two contradictions of another task would vouch for each other.
    pair = (TECHNICAL, PHYSICAL)
    if len(parts) > 2 and said.keys() >= set(pair) and is_astray(ground.task, parts, *pair):
        astray = [field for field in said if field in (*astray, *pair)]
    yield from (Fault("off_topic", f"{field} is not about this task", field) for field in astray)
    if RESOURCES in answer and (fault := _resources_fault(answer[RESOURCES], ground, said)):
        yield fault
    if OPERATORS in answer:
        numbers = [principle_number(operator) for operator in answer[OPERATORS]]
        if len(set(numbers)) < len(numbers):
            yield Fault("loop", f"{OPERATORS} names a principle twice", OPERATORS)
        for operator in filter(is_misnamed, answer[OPERATORS]):
            reason = f"{OPERATORS} has {brief(operator)}, whose number and name disagree"
            yield Fault("bad_operator", reason, OPERATORS)
    if MOVES in answer and (fault := _moves_fault(answer[MOVES], ground, said)):
        yield fault
    elif MOVES in answer and _has_an_examples_verbs(answer[MOVES], ground, organ):
        yield Fault("copied_example", f"{MOVES} is an example's, with other nouns", MOVES)
    elif _share_a_subject(_items(answer.get(MOVES, []))) and is_astray(ground.task, parts, MOVES):
        yield Fault("off_topic", f"{MOVES} is not about this task", MOVES)


def _no_conflict(text: Text, field: str, ground: Ground) -> Fault | None:
    if field != IFR and ground.is_generic(text):
        return Fault("generic", f"{field} would fit any task", field)
    if field == PHYSICAL and is_one_sided(text, ground.task):
        return Fault("one_sided", f"{field} does not state two opposite demands", field)
    return None


def _evidence(parts: dict[str, Text], ground: Ground) -> list[Text]:
    """Resources that list the task's nouns prove nothing, where no other field has one."""
    listed = parts[RESOURCES].stems if RESOURCES in parts else frozenset()
    if 2 * len(listed & ground.topic) > len(listed):
        prose = [text for field, text in parts.items() if field != RESOURCES]
        subject = ground.topic - COMMON
        if all(subject.isdisjoint(text.stems) for text in prose):
            return prose
    return list(parts.values())


def _repeat(text: Text, place: str, field: str, said: dict[str, Text]) -> Fault | None:
    for earlier, other in said.items():
        if says_the_same(text, other):
            return Fault("repeated_field", f"{place} repeats {earlier}", field)
    return None


def _has_an_examples_verbs(moves: list[Any], ground: Ground, organ: Organ) -> bool:
    """As in "Hinge the lamp", "Or cut the lamp", after "Hinge the ribs", "Or cut vents"."""
    verbs = _openings(tuple(strings(moves)))
    for example in organ.examples:
        if isinstance(example.output, dict):
            shown = tuple(strings(example.output.get(MOVES)))
            if len(shown) > 1 and verbs[: len(shown)] == _openings(shown):
                return ground.is_shown(Text(shown[0])) and stem(verbs[0]) not in ground.topic
    return False


@lru_cache(maxsize=64)
def _openings(moves: tuple[str, ...]) -> list[str]:
    return [word for move in _items(list(moves)) for word in move.words[:1]]


def _share_a_subject(moves: list[Text]) -> bool:
    """A new idea may be all new words. Moves that all name one strange thing are about it."""
    stems = [move.stems for move in moves]
    return len(stems) > 1 and bool(frozenset.intersection(*stems) - EMPTY - COMMON)


def _items(values: list[Any]) -> list[Text]:
    """Without their numbering, which would hide a repeat."""
    return [Text(_ORDINAL.sub("", " ".join(strings(value)))) for value in values]


def _resources_fault(values: list[Any], ground: Ground, said: dict[str, Text]) -> Fault | None:
    items = _items(values)
    unnamed = (_NO_RESOURCE.fullmatch(item.spaced) or is_placeholder(item.raw) for item in items)
    if any(unnamed) or all(map(ground.is_blank, items)):
        return Fault("placeholder", f"{RESOURCES} holds a placeholder", RESOURCES)
    if len({item.spaced for item in items}) < len(items) or any(map(loops, items)):
        return Fault("loop", f"{RESOURCES} repeats itself", RESOURCES)
    # One short item, such as "air", may match an example's by chance.
    if 2 * sum(map(ground.is_shown, items)) > len(items) or any(map(ground.is_copied, items)):
        return Fault("copied_example", f"{RESOURCES} is copied from an example", RESOURCES)
    if any(says_the_same(item, ground.task) for item in items):
        return Fault("echo", f"{RESOURCES} only repeats the task", RESOURCES)
    if any(len(item.words) > 4 and ground.is_stuffed(item) for item in items):
        return Fault("keyword_stuffing", f"{RESOURCES} is a heap of the task's words", RESOURCES)
    return next(filter(None, (_repeat(item, RESOURCES, RESOURCES, said) for item in items)), None)


def _moves_fault(values: list[Any], ground: Ground, said: dict[str, Text]) -> Fault | None:
    items = _items(values)
    for index, item in enumerate(items):
        place = f"{MOVES}[{index}]"
        fault = ground.fault(item, place, MOVES, quotable=False)
        if fault := fault or _repeat(item, place, MOVES, said):
            return fault
        alike = sum(item.likeness(earlier) >= _ONE_TEMPLATE for earlier in items[:index])
        if alike > 1 or any(says_the_same(item, earlier) for earlier in items[:index]):
            return Fault("loop", f"{place} repeats an earlier move", MOVES)
    if all(map(ground.is_generic, items)):
        return Fault("generic", f"{MOVES} would fit any task", MOVES)
    if not any(map(ground.adds_to_task, items)):
        return Fault("echo", f"{MOVES} proposes nothing that the task does not say", MOVES)
    return None
