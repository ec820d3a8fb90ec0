"""The good answers that an audit starts from: examples, expected values, and the bank."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gigachad.config.organs import installed_organs
from gigachad.core.files import read_text
from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.pipeline.suites import load_suite
from gigachad.probes.audit.result import KNOWN_MISSES

BANK = Path(__file__).parents[2] / "routes"
CHOICES = ("cache_matcher", "router")
CODE = ("code_skeleton", "test_writer")
_MAX_ROWS = 60


class Sample(NamedTuple):
    source: str
    task: Task
    output: str | None
    """None for a task with no whole answer on record. Plain nonsense can still be tried on it."""


class Variant(NamedTuple):
    kind: str
    text: str
    needs_key: bool = False
    """Whether it may take the task's `expected` or `tests` to tell that this is wrong."""
    finish_reason: str = "stop"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@cache
def _declarations() -> dict[str, dict[str, Any]]:
    return installed_organs()


def _has_built_in_prompt(organ: Organ) -> bool:
    return organ.prompt == _declarations().get(organ.name, {}).get("prompt")


def family_of(organ: Organ) -> str | None:
    """The built-in route whose job this organ does, which says what counts as wrong."""
    if _has_built_in_prompt(organ):
        return organ.name
    same = (
        name
        for name, table in _declarations().items()
        if organ.verifier and table.get("verifier") == organ.verifier
    )
    return next(same, None)


def good_samples(config: Config, organ: Organ, family: str | None) -> list[Sample]:
    rows = list(_rows(config, organ)) if family in (None, "json_repair", *CHOICES) else []
    # Examples get a key where the scored tasks have one, so that both are judged alike.
    keyed = family in CHOICES or any(row.task.expected is not None for row in rows)
    samples = [
        Sample(
            "example",
            Task(e.input, entry_point=e.entry_point, expected=e.output if keyed else None),
            e.text,
        )
        for e in organ.examples
    ]
    # The bank speaks as the built-in persona only.
    if family is not None and (family != "identity" or _has_built_in_prompt(organ)):
        samples += _bank(family)
    return samples + rows


def _bank(family: str) -> Iterator[Sample]:
    for line in read_text(BANK / family / "bank.jsonl").splitlines():
        row = json.loads(line)
        source = KNOWN_MISSES if row.pop("known_miss", False) else "bank"
        output = as_text(row.pop("answer"))
        yield Sample(source, Task(**row), output)


def _rows(config: Config, organ: Organ) -> Iterator[Sample]:
    # A suite whose file is absent says so when it is run; it may be for another route.
    suites = [
        name
        for name, suite in config.suites.items()
        if suite.tasks and (config.root / suite.tasks).exists()
    ]
    tasks = {
        task.input: task
        for name in suites
        for task in load_suite(config, name)
        if task.route == organ.name
    }
    stride = -(-len(tasks) // _MAX_ROWS) or 1
    for task in list(tasks.values())[::stride]:
        yield Sample("expected", task, _whole_answer(task.expected, organ))


def _whole_answer(expected: Any, organ: Organ) -> str | None:
    if expected is None or (organ.answer != "json" and isinstance(expected, list)):
        return None
    if organ.answer != "json":
        return as_text(expected)
    answer, schema = decoded(expected), organ.schema or {}
    if isinstance(answer, dict):
        if not answer.keys() >= set(schema.get("required", ())):
            return None
        # Spreadsheet cells are text even where the schema wants a number.
        properties = schema.get("properties", {})
        answer = {
            key: value
            if '"string"' in json.dumps(properties.get(key, "string"))
            else decoded(value)
            for key, value in answer.items()
        }
    return json.dumps(answer, ensure_ascii=False)
