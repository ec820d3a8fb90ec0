"""One thing to ask of the pipeline."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from gigachad.core.digest import digest

Chain = Literal["organ_only", "organ_repair", "organ_7b"]
CHAINS: tuple[Chain, ...] = ("organ_only", "organ_repair", "organ_7b")
"""Cheapest first."""


class Task(Struct, frozen=True, omit_defaults=True):
    input: str
    id: str = ""
    route: str | None = None
    expected: Any = None
    entry_point: str | None = None
    tests: str | None = None
    facts: Any = None
    """Statements that a right answer supports: a list, or lists by field of a JSON answer."""
    output: str | None = None
    """A recorded failed answer, which stands in for the organ's in `rescue` and `acceptance`."""
    skip_chains: tuple[Chain, ...] = ()
    extra: dict[str, Any] = {}
    """The row's other columns."""

    @property
    def has_key(self) -> bool:
        return self.expected is not None or self.tests is not None

    def without_key(self) -> "Task":
        """The task as production sees it. Only this may steer a repair or a choice."""
        return replace(self, expected=None, tests=None) if self.has_key else self

    @property
    def content(self) -> str:
        """A hash of all that decides the score. Notes in other columns may change freely."""
        question = [self.input, self.route, self.expected, self.entry_point, self.tests]
        return digest([*question, self.output, *self.skip_chains])


def task_id(text: str) -> str:
    """`task_` and the 64-bit FNV-1a of the UTF-8 text."""
    state = 0xCBF29CE484222325
    for byte in text.encode(errors="surrogatepass"):
        state = ((state ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return f"task_{state:016x}"
