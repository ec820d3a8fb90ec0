"""What pytest shows at the end of a run: gates as test reports, and the summary."""

from typing import Any, Literal

import pytest

from gigachad.core.records import Gate, Result
from gigachad.core.terminal import printable
from gigachad.core.trace import Trace
from pytest_gigachad.cases import NOTE

_SHOWN_MISSES, _SHOWN_CHARACTERS = 5, 300
_PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
_OUTCOMES: dict[str, Literal["passed", "failed", "skipped"]] = {
    "pass": "passed",
    "fail": "failed",
    "not_judged": "skipped",
}


class Terminal:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._notes: list[str] = []
        self._text = ""

    def show(
        self, session: pytest.Session, trace: Trace, summary: dict[str, Any], ending: str
    ) -> None:
        from gigachad.results.account import terminal_account
        from gigachad.results.shown_gates import distinct_gates

        gates = [Gate(**gate) for gate in distinct_gates(summary)]
        self.report_gates(session, gates)
        verbose = self._config.get_verbosity() > 0
        # Old misses are no news in a green run, and would bury the regressions of a red one.
        is_unexplained = any(g.status == "fail" for g in gates) and not summary["explanations"]
        misses = self._misses(trace) if verbose or is_unexplained else ""
        account = terminal_account(summary, whole=verbose)
        hint = "" if verbose else " (report.html has every answer; -v prints the tables)"
        self._text = "\n\n".join(filter(None, [misses, account, ending + hint]))

    def report_gates(self, session: pytest.Session, gates: list[Gate]) -> None:
        """Each gate is reported as a test, so that JUnit files and the exit status include it."""
        hook = self._config.hook
        for gate in gates:
            nodeid, location = f"gates::{gate.name}", ("gates", None, gate.name)
            detail = printable(gate.detail)
            cause: dict[str, str | tuple[str, int, str]] = {
                "fail": detail,
                "not_judged": ("gates", 0, f"not judged: {detail}"),
            }
            hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
            session.testscollected += 1  # One at a time, so that the percentage never falls.
            for when in _PHASES:
                status = gate.status if when == "call" else "pass"
                report = pytest.TestReport(
                    nodeid, location, {}, _OUTCOMES[status], cause.get(status), when
                )
                hook.pytest_runtest_logreport(report=report)
            hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)

    def _misses(self, trace: Trace) -> str:
        missed: dict[tuple[str, str], Result] = {}
        for (suite, task, run), result in trace.results.items():
            # A resumed trace may hold results that this run did not select.
            planned = suite in trace.plans and run in trace.plans[suite].runs.get(task, ())
            if planned and not result.ok and not result.error:
                missed.setdefault((suite, task), result)
        verbose = self._config.get_verbosity() > 0
        lines = []
        for (_, task), result in sorted(missed.items())[: None if verbose else _SHOWN_MISSES]:
            output = " ".join(result.final.split())
            if not verbose and len(output) > _SHOWN_CHARACTERS:
                output = output[:_SHOWN_CHARACTERS] + " [...]"
            reason = " ".join(result.reason.split())
            lines += [f"miss: {task} run {result.run}: {result.code}: {reason}", f"  {output}"]
        if len(missed) > _SHOWN_MISSES and not verbose:
            lines.append(f"{len(missed) - _SHOWN_MISSES} more tasks missed; -v shows them whole")
        return printable("\n".join(lines))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._notes += [str(value) for name, value in report.user_properties if name == NOTE]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if text := "\n\n".join(filter(None, [*map(printable, self._notes), self._text])):
            terminalreporter.section("gigachad")
            terminalreporter.line(text)
