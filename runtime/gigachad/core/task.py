"""One thing to ask of the pipeline."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError

Chain = Literal["organ_only", "organ_repair", "organ_7b"]
CHAINS: tuple[Chain, ...] = ("organ_only", "organ_repair", "organ_7b")
"""Cheapest first."""
KEYS = ("expected", "tests", "facts")
"""The columns that only a scorer may see."""
UNSUPPORTED = "unsupported"
"""The route of a request that no organ serves."""


class Task(Struct, frozen=True, omit_defaults=True):
    """It also reads as the row that it came from: `task["expected"]`, `task.get("tier")`."""

    input: str
    id: str = ""
    route: str | None = None
    expected: Any = None
    entry_point: str | None = None
    tests: str | None = None
    output: str | None = None
    """A recorded answer, which stands in for the organ's where the suite says so."""
    skip_chains: tuple[Chain, ...] = ()
    extra: dict[str, Any] = {}
    """The row's other columns."""
    facts: Any = None
    """Statements that a right answer supports: a list, or lists by field of a JSON answer."""

    def __getitem__(self, column: str) -> Any:
        return getattr(self, column) if column in _COLUMNS else self.extra[column]

    def __contains__(self, column: str) -> bool:
        return self.get(column) is not None

    def get(self, column: str, default: Any = None) -> Any:
        value = getattr(self, column) if column in _COLUMNS else self.extra.get(column)
        return default if value is None else value

    @property
    def has_key(self) -> bool:
        return not (self.expected is None and self.tests is None and self.facts is None)

    @property
    def should_miss(self) -> bool:
        """Whether the row says that it must not end well, which leaves it to its test's asserts."""
        return str(self.extra.get("expect_ok")).lower() == "false"

    def without_key(self) -> "Task":
        """The task as production sees it. Only this may steer a repair or a choice."""
        extra = {name: cell for name, cell in self.extra.items() if name[:6].lower() != "expect"}
        return replace(self, **dict.fromkeys(KEYS), output=None, extra=extra)

    @property
    def content(self) -> str:
        """A hash of all that decides the score. Notes in other columns may change freely."""
        question = [self.input, self.route, self.expected, self.entry_point, self.tests]
        facts = [] if self.facts is None else [self.facts]
        return digest([*question, self.output, *self.skip_chains, *facts])


_COLUMNS = frozenset(Task.__struct_fields__) - {"extra"}


def as_task(task: str | Mapping[str, Any] | Task) -> Task:
    """From what callers give: the input text, or a row."""
    if isinstance(task, Task):
        return task
    if isinstance(task, str):
        return Task(task)
    if not isinstance(task, Mapping):
        raise GigachadError(f"a task is text or a row with an `input`, not {type(task).__name__}")
    row = {key: value for key, value in task.items() if key in _COLUMNS and value is not None}
    row["id"] = str(row.get("id", ""))
    row["extra"] = {str(key): value for key, value in task.items() if key not in _COLUMNS}
    if isinstance(row.get("input"), dict | list):
        row["input"] = msgspec.json.encode(row["input"]).decode()
    if isinstance(row.get("tests"), list):
        row["tests"] = "\n".join(map(str, row["tests"]))
    try:
        return msgspec.convert(row, Task)
    except msgspec.ValidationError as error:
        raise GigachadError(f"bad task row: {error}") from None


def slice_values(task: Task, column: str) -> list[str]:
    """The slices of this column that the task is in, as they are written in names and options."""
    cell = task.get(column)
    values = cell if isinstance(cell, list) else [] if cell is None else [cell]
    return [value.strip() if isinstance(value, str) else json.dumps(value) for value in values]


def task_id(text: str) -> str:
    """`task_` and the 64-bit FNV-1a of the UTF-8 text."""
    state = 0xCBF29CE484222325
    for byte in text.encode(errors="surrogatepass"):
        state = ((state ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return f"task_{state:016x}"
