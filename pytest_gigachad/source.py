"""Where tests get their tasks and results: this process, or the xdist controller."""

from typing import NamedTuple, Protocol

from gigachad.core.errors import GigachadError
from gigachad.core.records import Result
from gigachad.core.task import Task
from gigachad.core.trace import CaseKey

Selection = dict[str, dict[str, int]]
"""By suite and task id, how many runs to make."""


class Case(NamedTuple):
    suite: str
    task: Task
    run: int

    @property
    def key(self) -> CaseKey:
        return self.suite, self.task.id, self.run


class Source(Protocol):
    def tasks(self, suite: str) -> list[Task]: ...

    def refuse(self, error: GigachadError) -> None:
        """End the run, because a selected suite could not be loaded."""

    def select(self, selection: Selection) -> None: ...

    def result(self, key: CaseKey) -> Result | None:
        """Wait for a result. None if the run was stopped first."""
