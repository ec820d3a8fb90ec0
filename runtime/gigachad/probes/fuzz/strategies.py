"""Hypothesis strategies for what models write: valid answers, damaged ones and arbitrary text."""

import json
from dataclasses import dataclass
from typing import Any

from hypothesis import reject
from hypothesis import strategies as st
from msgspec.structs import replace

from gigachad.checks import check
from gigachad.config import load_config
from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.parsing.strict import parse_quickly
from gigachad.probes.audit.kit import kit_of
from gigachad.probes.audit.samples import Sample, good_samples
from gigachad.probes.audit.sources import suites_of
from gigachad.probes.fuzz.damage import STRUCTURE, SURFACE, WRAPPERS, Document

__all__ = [
    "Answer",
    "Damaged",
    "arbitrary_text",
    "damaged_answers",
    "damaged_json",
    "json_documents",
    "json_values",
    "schema_values",
    "tasks",
    "valid_answers",
]

_FRAGMENTS = [
    *"{}[](),:\"'“”\\\n #`",
    *('"key":', '{"a": 1}', "true", "None", "NaN", "1e999", "-.5", "1,250", "...", "//", "/*"),
    *("```", "```json\n", "```python\n", '"""', "def f(x):\n    ", "return x\n", "assert ", "@"),
    *("<think>", "</think>", "<|im_end|>", "\\u00", "\\ud800", "\ud800", "\x00", "\x1b[2J", "٣²"),
]
_PHRASES = ['a "quoted" word', "two\nlines", "match \\d+", "snake_case", "it's fine", "waste heat"]


@dataclass(frozen=True)
class Answer:
    task: Task
    output: str


@dataclass(frozen=True)
class Damaged:
    original: Any
    text: str
    kinds: tuple[str, ...]


def arbitrary_text() -> st.SearchStrategy[str]:
    """Any text, with plenty of the marks that parsers trip on, and of loops."""
    soup = st.lists(st.sampled_from(_FRAGMENTS) | st.text(max_size=8), max_size=30).map("".join)
    loops = st.builds(lambda text, times: text * times, soup, st.integers(2, 200))
    return st.text() | soup | loops


def json_values() -> st.SearchStrategy[Any]:
    """Any value that strict JSON can hold."""
    marks = st.sampled_from([fragment for fragment in _FRAGMENTS if fragment != "\ud800"])
    strings = st.sampled_from(_PHRASES) | st.text() | st.lists(marks, max_size=6).map("".join)
    floats = st.floats(allow_nan=False, allow_infinity=False)
    return st.recursive(
        strings | st.integers() | floats | st.booleans() | st.none(),
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(strings, inner, max_size=4),
        max_leaves=10,
    )


def json_documents() -> st.SearchStrategy[Any]:
    """Objects and arrays that are not empty, as answers are."""
    keys = st.sampled_from(["name", "unit_count", "why", "items", "ok"]) | st.text(max_size=6)
    values = json_values()
    objects = st.dictionaries(keys, values, min_size=1, max_size=4)
    return objects | st.lists(values | objects, min_size=1, max_size=4)


@st.composite
def damaged_json(draw: st.DrawFn, values: st.SearchStrategy[Any] | None = None) -> Damaged:
    """An object or array, broken as models break them. It repairs to `original` or is refused."""
    original = draw(json_documents() if values is None else values)
    document = Document.of(original, draw(st.randoms(use_true_random=True)))
    chosen = draw(st.sets(st.sampled_from(list(SURFACE)), max_size=3))
    is_cut = draw(st.integers(0, 5)) == 5
    if not is_cut:
        chosen |= draw(st.sets(st.sampled_from(list(STRUCTURE)), max_size=1))
        chosen |= draw(st.sets(st.sampled_from(list(WRAPPERS)), max_size=3))
    kinds = []
    for kind, damage in (STRUCTURE | SURFACE | WRAPPERS).items():
        if kind in chosen:
            unharmed = document.text
            damage(document)
            kinds += [kind] if document.text != unharmed else []
    text = document.text
    if is_cut:
        text, kinds = text[: draw(st.integers(1, len(text) - 1))], [*kinds, "truncated"]
    return Damaged(original, text, tuple(kinds))


def schema_values(schema: dict[str, Any]) -> st.SearchStrategy[Any]:
    """Values that match a JSON Schema. A recursive or contradictory one gives none."""
    from hypothesis_jsonschema import from_schema

    @st.composite
    def attempts(draw: st.DrawFn, values: st.SearchStrategy[Any]) -> Any:
        try:
            return draw(values)
        except Exception:  # The library's errors come late, and have no public base class.
            reject()

    return attempts(from_schema(schema))


def tasks(route: str, config: Config | None = None) -> st.SearchStrategy[Task]:
    """Tasks that a route is known to get: from its examples, its suites or the audit's bank."""
    return st.sampled_from([sample.task for sample in _samples(route, config)[1]])


def valid_answers(route: str, config: Config | None = None) -> st.SearchStrategy[Answer]:
    """Answers that the route must accept: ones that it does accept, laid out in other ways.

    They start from the audit's good answers and, where a schema is the only check, from values of
    that schema. The strategy is empty if the route has neither.
    """
    organ, samples = _samples(route, config)
    known = [Answer(one.task, one.output) for one in samples if one.output is not None]
    answers = st.sampled_from(known) if known else st.nothing()
    if organ.schema is not None and organ.verifier is None:
        unkeyed = st.sampled_from([sample.task.without_key() for sample in samples])
        answers |= st.builds(Answer, unkeyed, schema_values(organ.schema).map(json.dumps))
    accepted = answers.filter(lambda answer: check(organ, answer.output, answer.task).ok)
    return accepted.flatmap(lambda answer: _layouts(answer, organ))


def damaged_answers(route: str, config: Config | None = None) -> st.SearchStrategy[Answer]:
    """Good answers that were cut, spliced, broken as JSON, or given values of other types.

    Some may still be right, so they show that a verifier copes, and not what it should say.
    """
    organ, samples = _samples(route, config)
    known = [Answer(one.task, one.output) for one in samples if one.output is not None]
    answers = st.sampled_from(known) if known else st.nothing()
    if organ.schema is not None:
        answers |= st.builds(
            Answer, tasks(route, config), schema_values(organ.schema).map(json.dumps)
        )
    return answers.flatmap(_harmed)


def _samples(route: str, config: Config | None) -> tuple[Organ, list[Sample]]:
    config = config or load_config()
    organ = config.route(route)
    found = good_samples(config, organ, kit_of(organ), list(suites_of(config, organ)))
    # So that judging a generated answer loads no model.
    samples = [one._replace(task=_unscored(one.task)) if one.left_out else one for one in found]
    return organ, samples or [Sample("none", Task("Answer as the prompt says."), None)]


def _unscored(task: Task) -> Task:
    bare = task.without_key()
    return replace(bare, extra={name: v for name, v in bare.extra.items() if name != "context"})


@st.composite
def _layouts(draw: st.DrawFn, answer: Answer, organ: Organ) -> Answer:
    output = answer.output
    if organ.answer == "json" and (found := parse_quickly(output)):
        output = json.dumps(
            found[0],
            indent=draw(st.sampled_from([None, 0, 2, "\t"])),
            ensure_ascii=draw(st.booleans()),
            sort_keys=draw(st.booleans()),
        )
    before = draw(st.sampled_from(["", "\n", '<think>Perhaps {"a": 1}? No.</think>\n']))
    return Answer(answer.task, before + output + draw(st.sampled_from(["", "\n", "\n\n"])))


@st.composite
def _harmed(draw: st.DrawFn, answer: Answer) -> Answer:
    output = answer.output
    found = parse_quickly(output)
    way = draw(st.sampled_from(["retype", "break", "splice"]))
    if found and isinstance(found[0], dict | list) and way != "splice":
        if way == "retype":
            return Answer(answer.task, json.dumps(draw(_retyped(found[0]))))
        return Answer(answer.task, draw(damaged_json(st.just(found[0]))).text)
    start = draw(st.integers(0, len(output)))
    end = draw(st.integers(start, len(output)) | st.just(len(output)))
    return Answer(answer.task, output[:start] + draw(arbitrary_text()) + output[end:])


@st.composite
def _retyped(draw: st.DrawFn, value: Any) -> Any:
    """The value with one part, at any depth, replaced by any other."""
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 4)) == 4:
        return draw(json_values())
    changed: Any = value.copy()
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed[place] = draw(_retyped(changed[place]))
    return changed
