"""What an audit found, and whether that is good enough."""

from msgspec import Struct

from gigachad.core.faults import brief
from gigachad.core.task import Task
from gigachad.core.terminal import printable
from gigachad.probes.audit.agreement import Agreement

MAX_FALSE_REJECT_RATE = 0.02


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
    scored: dict[str, Count] = {}
    """Wrong answers that a scorer was given alone, by scorer and kind."""
    agreement: list[Agreement] = []
    """With labelled rows, by suite and scorer."""
    untried: set[str] = set()
    """Kinds of wrong answer that only a key could expose, where there was none."""
    left_out: set[str] = set()
    """Scorers that were not given derived answers, because they need a model."""

    @property
    def false_accepts(self) -> Count:
        return _total(self.wrong | self.scored)

    @property
    def false_rejects(self) -> Count:
        """Of the good answers alone, which their many variants would otherwise dilute."""
        return _total(self.good)

    @property
    def measured(self) -> bool:
        """False where the route has neither a good answer nor a scorer to start from."""
        return bool(self.good or self.scored or self.agreement)

    @property
    def problems(self) -> list[str]:
        problems = []
        for counts, what, advice in (
            (self.wrong, "verifier", "Check more in its function, or give the tasks `expected`"),
            (self.scored, "scorer", "Put a stricter scorer first, as that one decides a pass"),
        ):
            if (total := _total(counts)).errors:
                problems.append(
                    f"the {self.route} {what} is lenient: it accepts {total.errors} of "
                    f"{total.cases} wrong answers. {advice}"
                )
                problems += _examples(counts)
        for what, counts in (("good answers", self.good), ("harmless variants", self.harmless)):
            total = _total(counts)
            if total.errors > MAX_FALSE_REJECT_RATE * total.cases:
                problems.append(self._too_strict(total, what))
                problems += _examples(counts)
        return problems

    @property
    def shortfall(self) -> None:
        """The `test_audit.py` that 0.1.0 wrote into projects reads this."""
        return None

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
        wrong = self.wrong | self.scored
        rows = [(kind, count.cases, count.errors, None) for kind, count in wrong.items()]
        for kind, count in (self.good | self.harmless).items():
            rows.append((kind, count.cases, None, count.errors))
        headers = (f"audit: {self.route}", "cases", "false accepts", "false rejects")
        parts = [tabulate(rows, headers)]
        if self.untried:
            parts.append(f"not tried, as the check cannot tell: {', '.join(sorted(self.untried))}")
        if self.left_out:
            names = ", ".join(sorted(self.left_out))
            parts.append(f"needs a model: {names}. To try it, set GIGACHAD_AUDIT_MODELS=1")
        if self.agreement:
            columns = ("labels", "scorer", "agreement (95% interval)", *headers[2:], "kappa")
            table = tabulate(map(_agreement_row, self.agreement), columns, disable_numparse=True)
            parts.append(f"\n{table}")
        return printable("\n".join(parts))


def _agreement_row(one: Agreement) -> tuple[str, ...]:
    low, high = one.interval
    return (
        one.suite,
        one.scorer,
        f"{one.rate:.1%} ({100 * low:.1f}-{100 * high:.1f})",
        f"{one.false_accepts} of {one.wrong}",
        f"{one.false_rejects} of {one.right}",
        "undefined" if one.kappa is None else f"{one.kappa:.2f}",
    )


def _examples(counts: dict[str, Count]) -> list[str]:
    return [printable(f"  {kind}: {c.example}") for kind, c in counts.items() if c.errors]
