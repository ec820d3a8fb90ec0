"""Wrong answers that are still valid JSON, and mostly still of the right shape."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from gigachad.checks.words import Text
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.probes.audit.damage import (
    DROP,
    changed_numbers,
    fill_strings,
    is_given,
    keywords,
    looped,
    replace_at,
    walk,
)
from gigachad.probes.audit.samples import Variant, as_text
from gigachad.routes.ariz.check import MOVES, OPERATORS, PHYSICAL, RESOURCES, TECHNICAL
from gigachad.routes.shared.prose import is_english
from gigachad.scorers.fields import expected_fields

Damaged = Iterator[tuple[str, Any]]
_STUBS = ("To be determined", "<fill this in>", "Lorem ipsum dolor sit amet.")
_MAX_LEAVES = 12
_NEGATION = re.compile(r"\b(?:not|never) ")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|has|can|must) (?!not|no|never)")


def wrong_json(answer: Any, task: Task, organ: Organ, family: str | None) -> Iterator[Variant]:
    for stub in _STUBS:
        yield Variant("stub", as_text(fill_strings(answer, stub)))
    if family is None:
        yield from _own_route(answer, task, organ)
        return
    yield from (Variant("stub", text) for text in ("{}", "[]", "null"))
    spoil = _DAMAGE.get(family, _contradictions)
    for kind, value in spoil(answer, task, organ):
        yield Variant(kind, as_text(value))


def _prose(text: str, task: Task) -> Iterator[tuple[str, str]]:
    """What a model writes in place of a sentence."""
    yield from (("stub", stub) for stub in _STUBS)
    yield "echo", task.input
    yield "loop", looped(" ".join(text.split()[:5]))
    yield "keyword_stuffing", keywords(task)


def _fluff(task: Task) -> Iterator[tuple[str, str]]:
    """Sentences that name the task's things and say nothing of them."""
    names = keywords(task).split()
    if is_english(Text(task.input)) and len(names) > 1:
        yield "generic", f"Optimising the {names[0]} has a significant impact on other factors."
        yield "word_salad", f"The of {names[0]} whistles into {names[1]} and purple because."


def _shown(organ: Organ, task: Task) -> list[Any]:
    """The examples' answers, unless this task is an example's own."""
    return [decoded(e.output) for e in organ.examples if e.input != task.input]


def _contradictions(answer: Any, task: Task, organ: Organ) -> Damaged:
    for field in sorted(answer.keys() & set((organ.schema or {}).get("required", answer))):
        value = answer[field]
        yield "dropped_field", replace_at(answer, (field,), DROP)
        yield "wrong_type", answer | {field: [value] if isinstance(value, str) else as_text(value)}
        if field == OPERATORS:
            yield from (("changed_number", answer | {field: [n]}) for n in (0, 41, "99 Magic"))
            continue
        for kind, text in _prose(value if isinstance(value, str) else as_text(value[0]), task):
            yield kind, answer | {field: text if isinstance(value, str) else [text]}
        for shown in _shown(organ, task):
            if isinstance(shown, dict) and field in shown:
                yield "copied_example", answer | {field: shown[field]}
    yield "repeated_field", answer | {PHYSICAL: answer[TECHNICAL]}
    for kind, text in _fluff(task):
        yield from ((kind, answer | {field: text}) for field in (TECHNICAL, PHYSICAL))
        if MOVES in answer:
            yield kind, answer | {MOVES: [text]}
    if is_english(Text(task.input)):
        yield "one_sided", answer | {PHYSICAL: f"The {keywords(task).split()[0]} must be large."}
    for field in sorted(answer.keys() & {RESOURCES, MOVES}):
        yield "loop", answer | {field: answer[field][:1] * 3}
        yield "repeated_field", answer | {field: [answer[TECHNICAL]]}


def _operators(answer: list[dict[str, Any]], task: Task, organ: Organ) -> Damaged:
    for kind, text in _prose(answer[0]["why"], task):
        yield kind, replace_at(answer, (0, "why"), text)
    yield from ((kind, [answer[0] | {"why": text}]) for kind, text in _fluff(task))
    for number in (0, 41):
        yield "changed_number", replace_at(answer, (0, "principle_id"), number)
    for value in (True, "1", 1.5):
        yield "wrong_type", replace_at(answer, (0, "principle_id"), value)
    yield from (("dropped_field", replace_at(answer, (0, key), DROP)) for key in answer[0])
    yield from (("copied_example", answer + shown[:1]) for shown in _shown(organ, task))
    yield "loop", answer[:1] * 3


def _claims(answer: list[dict[str, Any]], task: Task, organ: Organ) -> Damaged:
    yield "dropped_field", replace_at(answer, (0, "claim"), DROP)
    yield "loop", answer[:1] * 3
    if len(keywords(task).split()) > 5:
        yield "keyword_stuffing", [{"claim": keywords(task)}]
    yield from (("copied_example", answer + shown[:1]) for shown in _shown(organ, task))
    for index, item in enumerate(answer):
        claim = item["claim"]
        texts = [("changed_number", text) for text in changed_numbers(claim, task)]
        texts.append(("invented_claim", f"{claim.rstrip('.')} because of sabotage."))
        if _NEGATION.search(claim):
            texts.append(("changed_negation", _NEGATION.sub("", claim, count=1)))
        else:
            texts.append(("changed_negation", _AUXILIARY.sub(r"\g<0>not ", claim, count=1)))
        yield from ((kind, replace_at(answer, (index, "claim"), text)) for kind, text in texts)


def _repairs(answer: Any, task: Task, organ: Organ) -> Damaged:
    yield "invented_field", answer | {"added": 1} if isinstance(answer, dict) else [*answer, 1]
    for path, leaf in islice(walk(answer), _MAX_LEAVES):
        yield "dropped_field", replace_at(answer, path, DROP)
        if isinstance(leaf, str):
            yield "changed_text", replace_at(answer, path, f"{leaf}x")
        else:
            yield "wrong_type", replace_at(answer, path, as_text(leaf))
        if type(leaf) in (int, float):
            yield "changed_number", replace_at(answer, path, leaf + 1)


def _own_route(answer: Any, task: Task, organ: Organ) -> Iterator[Variant]:
    """Only what is wrong whatever the job: so a number counts where the task or its key has it."""
    keyed = expected_fields(task) or {}
    required = set((organ.schema or {}).get("required", ()))
    for field in answer if isinstance(answer, dict) else ():
        if field in required or keyed.get(field) is not None:
            dropped = as_text(replace_at(answer, (field,), DROP))
            yield Variant("dropped_field", dropped, needs_key=field not in required)
    for path, leaf in islice(walk(answer), _MAX_LEAVES):
        if type(leaf) in (int, float):
            if path[0] in keyed or (not keyed and is_given(str(int(abs(leaf))), task)):
                changed = as_text(replace_at(answer, path, leaf * 2 + 37))
                yield Variant("changed_number", changed, needs_key=True)
        elif isinstance(leaf, str) and leaf.strip():
            yield Variant("loop", as_text(replace_at(answer, path, looped(f"{leaf} and"))))
            if path[0] in keyed or not keyed:
                for kind, text in (("echo", task.input), ("keyword_stuffing", keywords(task))):
                    yield Variant(kind, as_text(replace_at(answer, path, text)), needs_key=True)


_DAMAGE: dict[str, Callable[[Any, Task, Organ], Damaged]] = {
    "claim_extractor": _claims,
    "json_repair": _repairs,
    "triz_operator": _operators,
}
