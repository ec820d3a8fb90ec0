"""One thing to ask of the pipeline."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gigachad.core.columns import KEY_NAMES
from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.request import Message
from gigachad.core.template import squash
from gigachad.core.tools import Tool, as_tool, is_tool
from gigachad.core.turns import are_messages, exchange_of, read_messages

Chain = Literal["organ_only", "organ_repair", "organ_7b"]
CHAINS: tuple[Chain, ...] = ("organ_only", "organ_repair", "organ_7b")
"""Cheapest first."""
KEYS = ("expected", "tests", "facts", "assertions")
"""The columns that only a scorer may see."""
COLUMNS = ("input", "id", "route", "entry_point", "output", "skip_chains", *KEYS[:3])
"""The names that are ours whatever they hold. Others, such as `tools`, may be a user's notes."""
UNSUPPORTED = "unsupported"
"""The route of a request that no organ serves."""


class Task(Struct, frozen=True, omit_defaults=True, gc=False):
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
    assertions: list[dict[str, Any]] | None = None
    """promptfoo's, each with a `type` and a `value`."""
    turns: list[Message] = []
    """The messages before the input."""
    later_turns: list[Message] = []
    """The tool calls and results that follow it."""
    tools: list[Tool] = []
    sent_columns: tuple[str, ...] = ()
    """Those of `extra` that reach the model."""

    def __getitem__(self, column: str) -> Any:
        return getattr(self, column) if self._is_field(column) else self.extra[column]

    def _is_field(self, column: str) -> bool:
        return column in COLUMNS or (column in _FIELDS and column not in self.extra)

    def __contains__(self, column: str) -> bool:
        return self.get(column) is not None

    def get(self, column: str, default: Any = None) -> Any:
        value = getattr(self, column) if self._is_field(column) else self.extra.get(column)
        if column in _FIELDS and column not in COLUMNS:
            value = value or self.extra.get(column)
        return default if value is None else value

    @property
    def has_key(self) -> bool:
        return any(getattr(self, key) is not None for key in KEYS)

    @property
    def should_miss(self) -> bool:
        """Whether the row says that it must not end well, which leaves it to its test's asserts."""
        return str(self.extra.get("expect_ok")).lower() == "false"

    def without_key(self) -> "Task":
        """The task as production sees it. Only this may steer a repair or a choice."""
        keyed = self.has_key

        def may_tell(name: str) -> bool:
            is_second_key = keyed and squash(name) in _SECOND_KEYS and name not in self.sent_columns
            return is_second_key or name[:6].lower() == "expect"

        extra = {name: cell for name, cell in self.extra.items() if not may_tell(name)}
        return replace(self, **dict.fromkeys(KEYS), output=None, extra=extra)

    @property
    def surroundings(self) -> dict[str, Any]:
        """All that is sent with the input, and the columns that it is scored against."""
        names = (*self.sent_columns, *filter(self.extra.get, _SCORED))
        columns = {name: self.get(name, "") for name in names}
        parts = {"turns": self.turns, "later": self.later_turns, "tools": self.tools}
        return {name: part for name, part in (parts | {"columns": columns}).items() if part}

    @property
    def default_id(self) -> str:
        """The same for tasks that ask the same, whatever their keys."""
        around = self.surroundings
        return task_id(f"{self.input}\0{digest(around)}" if around else self.input)

    @property
    def content(self) -> str:
        """A hash of all that decides the score. Notes in other columns may change freely."""
        question = [self.input, self.route, self.expected, self.entry_point, self.tests]
        # Parts that are unset are left out, so that the hashes in older baselines hold.
        more = [self.facts, self.assertions and {"assertions": self.assertions}, self.surroundings]
        rest = [part for part in more if part not in (None, {})]
        return digest([*question, self.output, *self.skip_chains, *rest])


_FIELDS = frozenset(Task.__struct_fields__) - {"extra"}
_SCORED = ("context", "rubric", "choices")
_SECOND_KEYS = KEY_NAMES | {squash("canonical_solution")}


def as_task(task: str | Mapping[str, Any] | Task) -> Task:
    """From what callers give: the input text, or a row."""
    if isinstance(task, Task):
        return task
    if isinstance(task, str):
        return Task(task)
    if not isinstance(task, Mapping):
        raise GigachadError(f"a task is text or a row with an `input`, not {type(task).__name__}")
    row = {key: value for key, value in task.items() if key in COLUMNS and value is not None}
    row["id"] = str(row.get("id", ""))
    extra = row["extra"] = {str(key): value for key, value in task.items() if key not in COLUMNS}
    for name in ("turns", "later_turns"):
        if are_messages(extra.get(name)):
            row[name] = read_messages(extra.pop(name))
    if isinstance(extra.get("tools"), list) and all(map(is_tool, extra["tools"])):
        row["tools"] = list(map(as_tool, extra.pop("tools")))
    if are_assertions(extra.get("assertions")):
        row["assertions"] = extra.pop("assertions")
    if not row.get("input") and are_messages(extra.get("messages")):
        row["input"] = extra.pop("messages")
    if are_messages(row.get("input")):
        row["turns"], row["input"], row["later_turns"], reply = exchange_of(row["input"])
        row.setdefault("expected", reply)
    if isinstance(row.get("input"), dict | list):
        row["input"] = msgspec.json.encode(row["input"]).decode()
    if isinstance(row.get("tests"), list):
        row["tests"] = "\n".join(map(str, row["tests"]))
    try:
        return msgspec.convert(row, Task)
    except msgspec.ValidationError as error:
        raise GigachadError(f"bad task row: {error}") from None


def are_assertions(value: object) -> bool:
    listed = value if isinstance(value, list) and value else [None]
    return all(isinstance(one, dict) and isinstance(one.get("type"), str) for one in listed)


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
