"""A route's tasks in the project's suites, each with the scorers that its suite would use."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gigachad.core.extensions import load_extension
from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.usercode import load_object
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.suites import load_suite
from gigachad.scorers import Scorer
from gigachad.tasks.sources import is_function

_ASK_A_MODEL = frozenset({"facts", "faithful", "rubric"})


class Scoring:
    """How one suite scores a route's answers. With no suite, how the route itself does."""

    def __init__(self, config: Config, organ: Organ, suite: str | None = None) -> None:
        self.suite, self._organ = suite, organ
        self._examiner = Examiner(config, suite)
        declared = (*organ.scorers, *(config.suites[suite].scorers if suite else ()))
        tables = ({"name": one} if isinstance(one, str) else one for one in declared)
        self._tables = {table.get("as", table["name"]): table for table in tables}

    def scorers(self, task: Task) -> tuple[Scorer | None, list[Scorer]]:
        return self._examiner.scorers(self._organ, task)

    def uses_model(self, scorer: Scorer) -> bool:
        table = self._tables.get(scorer.name, {"name": scorer.name})
        return "judge" in table or uses_model(table["name"], self._organ.root)


def uses_model(reference: str, root: Path) -> bool:
    is_own = ":" in reference
    function = load_object(reference, root) if is_own else load_extension("scorer", reference)
    return bool(getattr(function, "uses_model", reference in _ASK_A_MODEL))


class SuiteTasks(NamedTuple):
    scoring: Scoring
    tasks: list[Task]


def suites_of(config: Config, organ: Organ) -> Iterator[SuiteTasks]:
    for name, suite in config.suites.items():
        # A suite whose file is absent says so when it is run; it may be for another route.
        if suite.tasks and (is_function(suite.tasks) or (config.root / suite.tasks).exists()):
            tasks = [task for task in load_suite(config, name) if task.route == organ.name]
            if tasks:
                yield SuiteTasks(Scoring(config, organ, name), tasks)
