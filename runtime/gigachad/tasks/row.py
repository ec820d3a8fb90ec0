"""One record of a user's file, and how its column names are matched."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from gigachad.core.errors import GigachadError
from gigachad.core.template import squash

__all__ = ["MAX_UNPACKED", "Columns", "Row", "squash"]
MAX_UNPACKED = 512 << 20


class Row(Struct, frozen=True):
    path: Path
    line: int
    values: dict[str, Any]
    delimiter: str | None = None
    """Set for a row of a table, whose values are all text and whose empty cells are left out."""
    header: tuple[str, ...] = ()
    """A table's columns."""
    position: int | None = None
    """Its number among the file's rows, where its line holds others too."""

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.position is None else f"row {self.position}"

    def error(self, cause: str) -> GigachadError:
        position = "" if self.position is None else f" row {self.position}:"
        return GigachadError(f"{self.path}:{self.line}:{position} {cause}")


class Columns:
    """The names that a caller knows. A header has one of the `required`, or of the `hints`.

    Hints keep the file's spelling. `headerless` names the columns of a table without a header.
    """

    def __init__(
        self,
        required: Iterable[str],
        optional: Iterable[str],
        hints: Iterable[str] = (),
        headerless: Sequence[str] = (),
    ) -> None:
        self.required, self.headerless = tuple(required), tuple(headerless)
        self.known = {*self.required, *optional}
        self.hints = frozenset(map(squash, hints))
        self._by_squashed = {squash(name): name for name in self.known}
        self._seen: dict[str, str] = {}

    def name(self, written: str) -> str:
        """The caller's spelling of a known name, also before a dot. Others are only trimmed."""
        if written not in self._seen:
            head, dot, rest = written.partition(".")
            is_promptfoos = self.hints and head.strip().startswith("__")
            known = None if is_promptfoos else self._by_squashed.get(squash(head))
            self._seen[written] = known + dot + rest.strip() if known else written.strip()
        return self._seen[written]

    def marks_rows(self, name: str) -> bool:
        if name in self.required or squash(name) in self.hints:
            return True
        return bool(self.hints) and name.startswith("__expected")

    def holder_in(self, record: Mapping[str, Any]) -> str | None:
        """The key that holds the rows, if this is a wrapper such as `{"tasks": [...]}`."""
        names = [self.name(key) for key in record]
        if not set(names).isdisjoint(self.required):
            return None
        lists = {
            key: value
            for key, value in record.items()
            if isinstance(value, list) and all(isinstance(item, dict) for item in value[:1])
        }
        if any(map(self.marks_rows, names)):  # It is itself a row, unless it holds plainer ones.
            lists = {key: rows for key, rows in lists.items() if rows and "input" in rows[0]}
        filled = [key for key, rows in lists.items() if rows] or list(lists)
        if len(filled) > 1:
            filled = [key for key in filled if any(map(self.marks_rows, [*lists[key], {}][0]))]
        return filled[0] if len(filled) == 1 else None
