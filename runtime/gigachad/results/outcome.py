"""What a test is given: how one task ended in one run."""

from functools import cached_property
from typing import Any

from gigachad.core.records import Chain, Resolver, Result
from gigachad.core.task import Task
from gigachad.core.terminal import printable


class Miss(AssertionError):
    """The pipeline's answer did not pass. Whether that is red is up to the suite."""


class Outcome:
    def __init__(self, task: Task, result: Result) -> None:
        self.task = task
        self.result = result
        """The trace's whole record, with tokens, latency and each failed stage's reason."""
        self.run: int = result.run
        self.route: str = result.route
        self.ok: bool = result.ok
        self.checked: bool | None = result.checked
        self.scores: dict[str, float] = result.scores
        self.code: str = result.code
        self.reason: str = result.reason
        self.final: str = result.final
        self.resolved_by: Resolver | None = result.resolved_by
        self.selected_chain: Chain | None = result.selected_chain
        self.organs_used: tuple[str, ...] = result.organs_used
        self.used_7b_fallback: bool = result.used_fallback
        self.leaks: tuple[str, ...] = result.leaks

    @cached_property
    def value(self) -> Any:
        """The final answer, parsed as JSON."""
        from gigachad.parsing.strict import parse_json
        from gigachad.parsing.think import drop_think

        return parse_json(drop_think(self.final))

    def check(self) -> None:
        """End the test as a miss unless the answer passed its check and its key."""
        if not self.ok or self.checked is False:
            raise Miss(self.describe())

    def describe(self) -> str:
        lines = [
            "right, but it failed its check"
            if self.ok and self.checked is False
            else f"{self.code}: {self.reason}"
        ]
        lines += [f"{s}: {why}" for s, why in self.result.failures.items() if why != self.reason]
        return printable("\n".join([*lines, f"output: {self.final}"]))

    def __repr__(self) -> str:
        return printable(f"<Outcome {self.task.id} run {self.run}: {self.code}: {self.reason}>")
