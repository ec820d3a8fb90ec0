"""The good answers that an audit starts from: examples, the route's bank, and keys."""

import json
from typing import Any, NamedTuple

from msgspec.structs import replace

from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.probes.audit.damage import as_text
from gigachad.probes.audit.kit import Kit
from gigachad.probes.audit.sources import Scoring, SuiteTasks
from gigachad.scorers import Scorer

_MAX_ROWS = 60


class Sample(NamedTuple):
    source: str
    task: Task
    output: str | None
    """None for a task with no whole answer on record. Plain nonsense can still be tried on it."""
    scorer: Scorer | None = None
    """The one that decides a pass."""
    right: str | None = None
    """What the scorer accepts, which may be only a part of an answer."""
    left_out: str | None = None
    """The name of the scorer that would decide, where it cannot be asked."""


def good_samples(
    config: Config, organ: Organ, kit: Kit, suites: list[SuiteTasks], *, models: bool = False
) -> list[Sample]:
    def sample(source: str, task: Task, output: str | None, scoring: Scoring) -> Sample:
        scorer = scoring.scorers(task)[0]
        if scorer and not models and scoring.uses_model(scorer):
            return Sample(source, task, output, left_out=scorer.name)
        return Sample(source, task, output, scorer, output)

    rows: list[Sample] = []
    own = keyed = Scoring(config, organ)
    for scoring, tasks in suites:
        distinct = list({task.input: task for task in tasks}.values())
        stride = -(-len(distinct) * len(suites) // _MAX_ROWS)
        found = [_from_key(sample("expected", t, None, scoring), organ) for t in distinct[::stride]]
        rows += found
        if keyed is own and all(row.right and row.task.expected is not None for row in found):
            keyed = scoring
    bank = [sample("bank", task, answer, own) for task, answer in kit.bank]
    # Examples get a key where the scored tasks have one, so that both are judged alike.
    has_keys = keyed is not own or any(one.task.expected == one.output for one in bank)
    deciding = next((row.scorer.name if row.scorer else row.left_out for row in rows), None)
    examples = []
    for example in organ.examples:
        task = Task(example.input, entry_point=example.entry_point)
        task = replace(task, expected=example.output) if has_keys else task
        one = sample("example", task, example.text, keyed)
        # A scorer may read a column that an example does not have.
        if one.scorer and not one.scorer(example.text, task, organ) and not kit.has_contract:
            one = Sample("example", task.without_key(), example.text)
        examples.append(one if one.scorer else one._replace(left_out=deciding))
    return examples + bank + rows


def _from_key(row: Sample, organ: Organ) -> Sample:
    """A key stands for an answer only if its scorer says so: a pattern or a range does not."""
    text = _key_as_answer(row.task, organ)
    if row.scorer is None or text is None or not row.scorer(text, row.task, organ):
        return row
    answer, required = decoded(text), set((organ.schema or {}).get("required", ()))
    is_whole = row.task.expected is not None and not (
        isinstance(answer, dict) and required - answer.keys()
    )
    return row._replace(output=text if is_whole else None, right=text)


def _key_as_answer(task: Task, organ: Organ) -> str | None:
    key = task.expected
    if task.tests is not None or (key is None and task.facts is None):
        return None
    if key is None:
        return as_text(_stated(task.facts))
    if organ.answer != "json":
        return as_text(key[0] if key and isinstance(key, list) else key)
    answer = decoded(key)
    if isinstance(answer, dict):
        # Spreadsheet cells are text even where the schema wants a number.
        properties = (organ.schema or {}).get("properties", {})
        answer = {
            name: value
            if '"string"' in json.dumps(properties.get(name, "string"))
            else decoded(value)
            for name, value in answer.items()
        }
    return json.dumps(answer, ensure_ascii=False)


def _stated(facts: Any) -> Any:
    """Each fact in its first wording."""
    if isinstance(facts, dict):
        return {field: _stated(listed) for field, listed in facts.items()}
    listed = facts if isinstance(facts, list) else [facts]
    return " ".join(str(fact[0] if fact and isinstance(fact, list) else fact) for fact in listed)
