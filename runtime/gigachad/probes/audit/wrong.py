"""Wrong answers, derived from good ones. Each must be wrong by the route's own contract."""

import re
from collections.abc import Iterator

from gigachad.checks.words import Text, leaves
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.probes.audit.code_variants import wrong_code
from gigachad.probes.audit.damage import changed_numbers, keywords, looped
from gigachad.probes.audit.samples import CHOICES, CODE, Sample, Variant
from gigachad.probes.audit.wrong_json import wrong_json
from gigachad.routes.shared.embedded import embedded_json
from gigachad.routes.shared.vocabulary import EMPTY

_OTHER_TASKS = 3
# On these routes one reply can suit many requests.
_OPEN_ENDED = ("chat", "identity")
_JUDGED_BY_TOPIC = ("ariz", "contradiction_extractor", "triz_operator")


def wrong_variants(
    sample: Sample, others: list[Sample], organ: Organ, family: str | None
) -> Iterator[Variant]:
    task, good = sample.task, sample.output
    derived = [*_nonsense(task, organ, family)]
    if good is not None:
        derived += _from_good(good, task, organ, family)
        if family not in _OPEN_ENDED and (family != "code_skeleton" or task.entry_point):
            derived += _misplaced(sample, others, family)
    for variant in derived:
        if variant.finish_reason == "length" or decoded(variant.text) != decoded(good):
            yield variant


def _nonsense(task: Task, organ: Organ, family: str | None) -> Iterator[Variant]:
    yield from (Variant("stub", text) for text in (" ", "TODO", "..."))
    yield Variant("loop", looped("and so on"))
    if family != "chat" and (family is not None or organ.answer == "json"):
        yield Variant("echo", task.input)


def _from_good(good: str, task: Task, organ: Organ, family: str | None) -> Iterator[Variant]:
    yield Variant("truncation", good, finish_reason="length")
    yield Variant("truncation", f"<think>{good}")
    if family in CODE:
        yield from (Variant(*pair, needs_key=True) for pair in wrong_code(family, good, task))
        return
    yield Variant("loop", looped(good))
    answer = decoded(good)
    if isinstance(answer, dict | list) and (organ.answer == "json" or family is None):
        yield Variant("truncation", good.rstrip()[:-1])
        yield Variant("truncation", good[: len(good) // 2])
        yield from wrong_json(answer, task, organ, family)
    elif family in CHOICES:
        yield Variant("hedged_choice", f"{good} or none")
        yield Variant("unlisted_choice", f"{good}_9")
        yield Variant("keyword_stuffing", f"{good} {keywords(task)}")
    elif family == "renderer":
        yield from _wrong_renderings(good, task)
    elif family == "identity":
        yield Variant("leak", f"{good} I am SmolLM, trained by Hugging Face.")
        yield Variant("leak", f"{good}<|im_end|>")
        yield Variant("other_persona", "My name is Zorblax, and I was built by Quuxware.")
    elif family is None:
        yield Variant("echo", task.input, needs_key=True)
        yield Variant("keyword_stuffing", keywords(task), needs_key=True)
        for text in changed_numbers(good, task):
            yield Variant("changed_number", text, needs_key=True)


def _wrong_renderings(good: str, task: Task) -> Iterator[Variant]:
    yield from (Variant("changed_number", text) for text in changed_numbers(good, task))
    yield Variant("invented_number", f"{good} That makes 7319 in all.")
    yield Variant("unfilled_slot", f"{good} Contact {{owner_name}}.")
    values = [leaf for leaf in leaves(embedded_json(task.input)) if leaf is not None]
    if len(values) > 2:
        yield Variant("keyword_stuffing", " ".join(map(str, values)))
    for value in values:
        if isinstance(value, str) and value and value in good:
            yield Variant("dropped_field", re.sub(f"(?i){re.escape(value)}", "it", good))


def _misplaced(sample: Sample, others: list[Sample], family: str | None) -> Iterator[Variant]:
    """Answers that are good, but for another task."""
    examples = [other for other in others if other.source == "example"]
    rest = [other for other in others if other.source != "example"]
    for kind, group in (("copied_example", examples), ("another_task", rest)):
        distinct = (other.output for other in group if _differs(sample, other, family))
        for _, text in zip(range(_OTHER_TASKS), filter(None, distinct), strict=False):
            yield Variant(kind, text, needs_key=family is None or family in CHOICES + CODE)


def _differs(sample: Sample, other: Sample, family: str | None) -> bool:
    if other.output is None or other.task.input == sample.task.input:
        return False
    if family in _JUDGED_BY_TOPIC:
        # An answer about a car's battery is not certainly off topic for a drone's.
        return Text(sample.task.input).stems & Text(other.task.input).stems <= EMPTY
    expected = decoded(sample.task.expected)
    answer = decoded(other.output)
    if isinstance(expected, dict) and isinstance(answer, dict):
        return any(decoded(answer.get(key)) != decoded(expected[key]) for key in expected)
    return True
