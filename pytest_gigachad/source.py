"""Where tests get their tasks and results: this process, or the xdist controller."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from msgspec import Struct

from gigachad.core.errors import GigachadError
from gigachad.core.records import Result
from gigachad.core.task import Task
from gigachad.core.trace import CaseKey

if TYPE_CHECKING:
    from gigachad.results.graded import GradedSuites

CASE = "gigachad_case"
"""A report's attribute, in ASCII JSON for xdist's sake: its case, and how its own assert failed."""


class Selection(Struct):
    runs: dict[str, dict[str, int]] = {}
    """By declared suite and task id, how many runs to make."""
    rosters: dict[str, Any] = {}
    """By suite of ordinary tests, its `Roster`."""
    skipped: list[str] = []
    """The suites that -m asked for, and whose every selected test is marked to skip."""

    def __bool__(self) -> bool:
        return bool(self.runs or self.rosters)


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

    def graded(self) -> "GradedSuites":
        """Where ordinary tests send their calls and their marks."""
