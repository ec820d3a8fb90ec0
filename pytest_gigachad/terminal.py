"""The end of a run: gates as test reports, the result files and the terminal's summary."""

import json
import os
from typing import Literal

import pytest

from gigachad.core.errors import GigachadError
from gigachad.core.files import write_text
from gigachad.core.records import Gate, Result
from gigachad.core.terminal import printable
from gigachad.core.trace import Trace, TraceWriter
from pytest_gigachad.cases import NOTE
from pytest_gigachad.options import Options

_FILES = _JSON, _MARKDOWN, _PAGE = ("summary.json", "summary.md", "report.html")
_SHOWN_MISSES, _SHOWN_CHARACTERS = 5, 300
_PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
_OUTCOMES: dict[str, Literal["passed", "failed", "skipped"]] = {
    "pass": "passed",
    "fail": "failed",
    "not_judged": "skipped",
}


class Ending:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self._notes: list[str] = []
        self._text = ""

    def remove_stale_files(self) -> None:
        """A run that is killed must not leave an earlier run's summary to be read as its own."""
        for path in (self._options.out / name for name in _FILES):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise GigachadError(f"cannot write {path}: {error.strerror}") from None

    def conclude(self, session: pytest.Session, writer: TraceWriter) -> None:
        from gigachad.report import render
        from gigachad.results.conclude import conclude

        options, trace = self._options, writer.trace
        conclusion = conclude(
            trace,
            options.project,
            baselines=options.baselines,
            update=options.update,
            baselines_given=options.baselines_given,
            command=options.command,
        )
        writer.write(conclusion.judgement)
        self._report_gates(session, conclusion.judgement.gates)
        out = os.path.relpath(options.out, self._config.invocation_params.dir)
        parts = [self._misses(trace), conclusion.text, f"results: {out}"]
        self._text = "\n\n".join(filter(None, parts))
        write_text(options.out / _JSON, json.dumps(conclusion.summary) + "\n")
        write_text(options.out / _MARKDOWN, conclusion.markdown)
        write_text(options.out / _PAGE, render(trace, conclusion.summary))

    def _report_gates(self, session: pytest.Session, gates: list[Gate]) -> None:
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
