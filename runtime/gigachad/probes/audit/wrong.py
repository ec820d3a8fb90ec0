"""Wrong answers, derived from good ones. What might be right is left out."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from gigachad.checks.words import Text
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.probes.audit.damage import (
    DROP,
    MAX_LEAVES,
    STUBS,
    Damaged,
    as_text,
    fill_strings,
    is_given,
    keywords,
    looped,
    replace_at,
    walk,
)
from gigachad.probes.audit.kit import Kit
from gigachad.probes.audit.samples import Sample

_OTHER_TASKS = 3
_NUMBER = re.compile(r"(?<![\w.])\d+")
_NONSENSE = ("...", "Bury seventeen whistles in custard.", looped("and so on"))


class Variant(NamedTuple):
    kind: str
    text: str
    needs_key: bool = False
    """Whether only a scorer can be expected to tell that this is wrong."""
    finish_reason: str = "stop"


def wrong_variants(
    sample: Sample, others: list[Sample], organ: Organ, kit: Kit
) -> Iterator[Variant]:
    task, good = sample.task, sample.output
    derived = [Variant("stub", text) for text in (" ", "TODO", "...")]
    derived.append(Variant("loop", looped("and so on")))
    if kit.has_contract or organ.answer == "json":
        derived.append(Variant("echo", task.input))
    if good is not None:
        derived += _from_good(good, task, organ, kit)
        for kind, text, *needs_key in kit.wrong(good, task, organ):
            derived.append(Variant(kind, as_text(text), any(needs_key)))
        for kind, group in _by_kind(others):
            texts = (other.output for other in group if _differs(sample, other, other.output))
            derived += (Variant(kind, text or "") for text in islice(texts, _OTHER_TASKS))
    # With no contract to say otherwise, text that holds the key may be what the user wants.
    by_key = not kit.has_contract and organ.answer == "text"
    for variant in derived:
        is_cut = variant.kind == "truncation"
        if variant.kind in kit.may_be_right or (
            not is_cut
            and (_is(variant.text, good, sample.right) or (by_key and _holds(variant.text, task)))
        ):
            continue
        yield variant._replace(needs_key=variant.needs_key or variant.kind in kit.needs_key)


def wrong_for_a_scorer(
    sample: Sample, others: list[Sample], organ: Organ, kit: Kit
) -> Iterator[Variant]:
    """What any scorer must turn down, with no help from the check."""
    answer = decoded(sample.right) if organ.answer == "json" else None
    for text in _NONSENSE:
        if not _holds(text, sample.task):
            yield Variant("nonsense", text)
        filled = fill_strings(answer, text) if isinstance(answer, dict | list) else answer
        if filled != answer:
            yield Variant("nonsense", as_text(filled))
    if "another_task" not in kit.may_be_right and sample.right is not None:
        texts = (other.right for other in others if _differs(sample, other, other.right))
        yield from (Variant("another_task", text or "") for text in islice(texts, _OTHER_TASKS))


def _from_good(good: str, task: Task, organ: Organ, kit: Kit) -> Iterator[Variant]:
    yield Variant("truncation", good, finish_reason="length")
    yield Variant("truncation", f"<think>{good}")
    if organ.answer == "code":
        return
    yield Variant("loop", looped(good))
    answer = decoded(good)
    spoilt: list[tuple[str, Any]] = []
    if isinstance(answer, dict | list) and (organ.answer == "json" or not kit.has_contract):
        spoilt += [("truncation", good.rstrip()[:-1]), ("truncation", good[: len(good) // 2])]
        spoilt += (("stub", fill_strings(answer, stub)) for stub in STUBS)
        if kit.has_contract:
            spoilt += (("stub", text) for text in ("{}", "[]", "null"))
        else:
            spoilt += _fields(answer, task, organ)
    elif not kit.has_contract:
        # Where the answer is taken from the task, a graded scorer rightly gives these credit.
        if not task.has_key or Text(good).stems.isdisjoint(Text(task.input).stems):
            spoilt += [("echo", task.input), ("keyword_stuffing", keywords(task))]
        if any(is_given(number, task) for number in _NUMBER.findall(good)):
            spoilt.append(("changed_number", _NUMBER.sub(r"37\g<0>", good)))
    yield from (Variant(kind, as_text(value)) for kind, value in spoilt)


def _fields(answer: Any, task: Task, organ: Organ) -> Damaged:
    """Only what is wrong whatever the job: so a number counts where the task or its key has it."""
    key = decoded(task.expected)
    keyed = key if isinstance(key, dict) else {}
    required = set((organ.schema or {}).get("required", ()))
    for field in answer if isinstance(answer, dict) else ():
        if field in required or keyed.get(field) is not None:
            yield "dropped_field", replace_at(answer, (field,), DROP)
    for path, leaf in islice(walk(answer), MAX_LEAVES):
        if keyed and path[0] not in keyed:
            continue
        if type(leaf) in (int, float) and (keyed or is_given(str(int(abs(leaf))), task)):
            yield "changed_number", replace_at(answer, path, abs(leaf) * 2 + 37)
        elif isinstance(leaf, str) and leaf.strip():
            yield "loop", replace_at(answer, path, looped(f"{leaf} and"))
            for kind, text in (("echo", task.input), ("keyword_stuffing", keywords(task))):
                if Text(text).words != Text(leaf).words:
                    yield kind, replace_at(answer, path, text)


def _by_kind(others: list[Sample]) -> Iterator[tuple[str, list[Sample]]]:
    yield "copied_example", [other for other in others if other.source == "example"]
    yield "another_task", [other for other in others if other.source != "example"]


def _is(text: str, *answers: str | None) -> bool:
    return any(one is not None and decoded(text) == decoded(one) for one in answers)


def _holds(text: str, task: Task) -> bool:
    """Whether a key of text is in it."""
    keys = task.expected if isinstance(task.expected, list) else [task.expected]
    said = Text(text)
    return any(
        said.holds(Text(as_text(key))) or text.strip() == key for key in keys if key is not None
    )


def _differs(sample: Sample, other: Sample, text: str | None) -> bool:
    """Whether `text`, which is right for the other task, is surely wrong for this one."""
    own = sample.right or sample.output or ""
    if text is None or other.task.input == sample.task.input or _is(text, own):
        return False
    key, answer = decoded(sample.task.expected), decoded(text)
    if isinstance(key, dict) and isinstance(answer, dict):
        return any(_loosely(answer.get(name)) != _loosely(key[name]) for name in key)
    if key is None:
        return True
    # Two worked answers may end in the same number, and a list may be in any order.
    ends_alike = (last := _NUMBER.findall(own)[-1:]) and last == _NUMBER.findall(text)[-1:]
    return not (ends_alike or _holds(text, sample.task) or _loosely(text) == _loosely(own))


def _loosely(value: Any) -> list[str]:
    return sorted(Text(as_text(decoded(value)).removesuffix(".0")).words)
