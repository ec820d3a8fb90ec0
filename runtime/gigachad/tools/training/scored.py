"""The tasks that must stay out of training data."""

from collections import defaultdict
from collections.abc import Iterable

from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.pipeline.suites import load_suite


class ScoredTasks:
    def __init__(self) -> None:
        self.ids: dict[str, dict[str, str]] = defaultdict(dict)
        """By input text, its id in each suite that scores it."""

    def add(self, suite: str, tasks: Iterable[Task]) -> None:
        for task in tasks:
            self.ids[task.input].setdefault(suite, task.id)

    def add_declared(self, config: Config) -> None:
        """A suite that cannot be read is an error: to skip it would let its tasks through."""
        for name, suite in config.suites.items():
            if suite.scored and suite.tasks is not None:
                self.add(name, load_suite(config, name))
