"""What an audit found, and whether that is good enough."""

from msgspec import Struct

from gigachad.core.faults import brief
from gigachad.core.task import Task
from gigachad.core.terminal import printable

MAX_FALSE_REJECT_RATE = 0.02
KNOWN_MISSES = "bank_known_miss"
"""Good answers that the built-in rules are known to reject: a miss, but not a regression."""


class Count(Struct):
    cases: int = 0
    errors: int = 0
    example: str = ""
    """The first case that was judged wrongly."""


def _total(counts: dict[str, Count]) -> Count:
    return Count(sum(c.cases for c in counts.values()), sum(c.errors for c in counts.values()))


class Audit(Struct):
    route: str
    wrong: dict[str, Count] = {}
    """Wrong answers by kind. An error is a false accept."""
    good: dict[str, Count] = {}
    """Good answers by where they came from. An error is a false reject."""
    harmless: dict[str, Count] = {}
    """Harmless variants of the good answers, by kind. An error is a false reject."""

    @property
    def false_accepts(self) -> Count:
        return _total(self.wrong)

    @property
    def false_rejects(self) -> Count:
        """Of the good answers alone, which their many variants would otherwise dilute."""
        return _total(self.good)

    @property
    def measured(self) -> bool:
        """False where the route has no good answer to start from."""
        return bool(self.good)

    @property
    def problems(self) -> list[str]:
        problems = []
        if self.false_accepts.errors:
            problems.append(
                f"the {self.route} verifier is lenient: it accepts {self.false_accepts.errors} of "
                f"{self.false_accepts.cases} wrong answers. Check more in its function, or give "
                "the tasks `expected`"
            )
            problems += _examples(self.wrong)
        gated = {kind: count for kind, count in self.good.items() if kind != KNOWN_MISSES}
        for what, counts in (("good answers", gated), ("harmless variants", self.harmless)):
            total = _total(counts)
            if total.errors > MAX_FALSE_REJECT_RATE * total.cases:
                problems.append(self._too_strict(total, what))
                problems += _examples(counts)
        return problems

    @property
    def shortfall(self) -> str | None:
        """The rate with the known misses counted, where that is over the limit."""
        total = self.false_rejects
        if total.errors <= MAX_FALSE_REJECT_RATE * total.cases:
            return None
        return self._too_strict(total, "good answers")

    def _too_strict(self, total: Count, what: str) -> str:
        return (
            f"the {self.route} verifier is too strict: it rejects {total.errors} of "
            f"{total.cases} {what}, and {MAX_FALSE_REJECT_RATE:.0%} is the most allowed"
        )

    @property
    def passed(self) -> bool:
        return self.measured and not self.problems

    def record(
        self, counts: dict[str, Count], kind: str, error: bool, task: Task, text: str, how: str
    ) -> None:
        count = counts.setdefault(kind, Count())
        count.cases += 1
        count.errors += error
        if error and not count.example:
            count.example = f"{brief(text, 200)} for {brief(task.id or task.input)} was {how}"

    def report(self) -> str:
        from tabulate import tabulate

        rows: list[tuple[str, int, int | None, int | None]]
        rows = [(kind, count.cases, count.errors, None) for kind, count in self.wrong.items()]
        for kind, count in (self.good | self.harmless).items():
            rows.append((kind, count.cases, None, count.errors))
        headers = (f"audit: {self.route}", "cases", "false accepts", "false rejects")
        return printable("\n".join(filter(None, [tabulate(rows, headers), self.shortfall])))


def _examples(counts: dict[str, Count]) -> list[str]:
    return [printable(f"  {kind}: {c.example}") for kind, c in counts.items() if c.errors]
