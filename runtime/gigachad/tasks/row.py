"""One record of a user's file, and how its column names are matched."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from gigachad.core.errors import GigachadError
from gigachad.core.task import Task

COLUMNS = frozenset(Task.__struct_fields__) - {"extra"}


class Row(Struct, frozen=True):
    path: Path
    line: int
    values: dict[str, Any]
    delimiter: str | None = None
    """Set for a row of a table, whose values are all text and whose empty cells are left out."""

    def error(self, cause: str) -> GigachadError:
        return GigachadError(f"{self.path}:{self.line}: {cause}")


def squash(name: str) -> str:
    """`Entry Point`, `entry-point` and `entryPoint` are one name."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name)).casefold()


class Columns:
    """The names that a caller knows. Every table has at least one of the `required`."""

    def __init__(self, required: Iterable[str], optional: Iterable[str]) -> None:
        self.required = tuple(required)
        self.known = {*self.required, *optional}
        self._by_squashed = {squash(name): name for name in self.known}
        self._seen: dict[str, str] = {}

    def name(self, written: str) -> str:
        """The caller's spelling of a known name, also before a dot. Others are only trimmed."""
        if written not in self._seen:
            head, dot, rest = written.partition(".")
            known = self._by_squashed.get(squash(head))
            self._seen[written] = known + dot + rest.strip() if known else written.strip()
        return self._seen[written]
