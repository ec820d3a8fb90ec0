"""What goes into the sandbox, and what comes out."""

from typing import Literal, NamedTuple

Breakage = Literal["values", "size"]
CASE_SECONDS = 6
WALL_FACTOR = 3
"""Time by the clock, for code that sleeps or blocks, as a multiple of processor time."""


class Limits(NamedTuple):
    seconds: int = 5
    """Processor time, so that a busy machine does not fail a right answer."""
    memory: int = 1 << 30
    output: int = 32 << 20
    """Bytes printed, and bytes in the scratch folder."""
    files: int = 1000
    threads: int = 32
    """Besides the main one."""

    @property
    def wall_seconds(self) -> int:
        return WALL_FACTOR * self.seconds


class Result(NamedTuple):
    code: str
    """`ok`, or a verdict code."""
    reason: str

    @property
    def ok(self) -> bool:
        return self.code == "ok"


class CodeJob(NamedTuple):
    """All that the process of the code under test is told."""

    given: str
    code: str
    entry_point: str | None
    breakage: Breakage | None


class TestsJob(NamedTuple):
    """All that the process of the tests is told."""

    given: str
    tests: str | None
    entry_point: str | None
