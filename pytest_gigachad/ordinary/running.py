"""Running ordinary tests: their fixtures, their misses, and the further runs of a noisy model."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import pytest
from _pytest.runner import runtestprotocol

from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.request import Completion, Request
from gigachad.core.terminal import printable
from gigachad.core.trace import CaseKey
from pytest_gigachad.options import Options
from pytest_gigachad.ordinary.marker import ENTRY, GRADE, MARKER, RUN, Entry
from pytest_gigachad.source import CASE, Source

if TYPE_CHECKING:
    from gigachad.scorers import Scorer
    from pytest_gigachad.ordinary.grader import Grader
    from pytest_gigachad.ordinary.llm import Asking, Llm

_ASK: "pytest.StashKey[Asking]" = pytest.StashKey()
_GRADER = pytest.StashKey["Grader"]()
_STOPPED = "the run was stopped before this test could be graded"
_UNREPEATABLE = "--gigachad-runs cannot repeat a test that pytest cannot parametrize"
_UNMARKED = f'mark this test with its suite, as in @pytest.mark.{MARKER}("support")'


class Running:
    def __init__(self, options: Options, source: Source) -> None:
        self._options, self._source = options, source
        self._current: Entry | None = None
        self._scorers: dict[str, Scorer] = {}

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[_ASK] = self._ask

    @pytest.fixture(scope="session")
    @staticmethod  # pytest warns of a session's fixture that takes `self`.
    def llm(pytestconfig: pytest.Config) -> "Iterator[Llm]":
        """The profile's model. Its calls are traced under whichever test is running."""
        from pytest_gigachad.ordinary.llm import Llm

        with closing(Llm(pytestconfig.stash[_ASK])) as llm:
            yield llm

    def _ask(self, requests: list[Request]) -> list[Completion]:
        if self._current is None:
            raise GigachadError(f"to call `llm`, {_UNMARKED}")
        return self._source.graded().ask(self._current, requests)

    @pytest.fixture
    def grade(self, request: pytest.FixtureRequest) -> "Grader":
        """Scores an answer, and makes this test a task of its suite."""
        from pytest_gigachad.ordinary.grader import Grader

        if ENTRY not in request.node.stash:
            pytest.fail(f"to use `{GRADE}`, {_UNMARKED}", pytrace=False)
        grader = Grader(
            request.node.stash[ENTRY],
            {name: value for name, value in _parameters(request.node).items() if name != RUN},
            self._source.graded(),
            self._options.project,
            self._scorers,
        )
        request.node.stash[_GRADER] = grader
        return grader

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._current = item.stash.get(ENTRY, None)
        if _GRADER in item.stash:  # It is being run again.
            del item.stash[_GRADER]
        if not self._current or is_marked_to_skip(item):
            return
        # The first call must be in this thread, whichever one the application calls from.
        if self._source.graded().is_stopped():
            pytest.skip(_STOPPED)
        if self._options.runs > 1 and RUN not in _parameters(item):
            pytest.fail(_UNREPEATABLE, pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (entry := item.stash.get(ENTRY, None)) is None:
            return report
        if call.excinfo and not is_marked_to_skip(item) and self._source.graded().is_stopped():
            if report.failed and not call.excinfo.errisinstance(AssertionError):
                report.outcome, report.longrepr = "skipped", (str(item.path), 0, _STOPPED)
            if report.skipped:
                return report
        failure = call.excinfo.exconly() if call.excinfo and report.failed else None
        if report.failed:
            is_ours = call.excinfo and call.excinfo.errisinstance(GigachadError)
            text = printable(failure or "" if is_ours else report.longreprtext)
            report.longrepr = text if text != report.longreprtext else report.longrepr
        elif report.passed and call.when == "call":
            self._show_misses(item, entry, report)
        if failure or call.when == "setup":
            setattr(report, CASE, json.dumps([*entry, failure]))
        if call.when == "call" or (call.when == "setup" and call.excinfo):
            self._finish(item, entry, call, skipped=report.skipped)
        return report

    def _show_misses(self, item: pytest.Item, entry: Entry, report: pytest.TestReport) -> None:
        marks = item.stash[_GRADER].marks if _GRADER in item.stash else {}
        misses = {name: mark for name, mark in marks.items() if not mark.ok}
        if not misses:
            return
        lines = (f"{m.code}: {m.reason}\noutput: {m.answer.text}" for m in misses.values())
        text, suite = printable("\n".join(lines)), self._options.project.suites.get(entry.suite)
        if suite and suite.must_pass and misses.keys() - self._options.known_failures(entry.suite):
            report.outcome, report.longrepr = "failed", text
        else:
            report.outcome, report.wasxfail = "skipped", text

    def _finish(
        self, item: pytest.Item, entry: Entry, call: pytest.CallInfo[None], *, skipped: bool
    ) -> None:
        if GRADE not in getattr(item, "fixturenames", ()) or is_marked_to_skip(item):
            return
        suites = self._source.graded()
        with suppress(BackendError):  # The run has been stopped, and the result counts as missing.
            if call.excinfo and not (_GRADER in item.stash and item.stash[_GRADER].marks):
                cause = f"the test ended before it graded: {call.excinfo.exconly()}"
                suites.ungraded(entry, cause, skipped)
            suites.finish(entry)


def _parameters(item: pytest.Item) -> dict[str, object]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def is_marked_to_skip(item: pytest.Item) -> bool:
    return any(
        mark.name == "skip" or (mark.name == "skipif" and True in mark.args)
        for mark in item.iter_markers()
    )


def run_again(session: pytest.Session, keys: list[CaseKey]) -> list[tuple[str, str, int, str]]:
    """Run tests for further draws, which pytest does not count, and return their failures."""
    items = {item.stash[ENTRY][:2]: item for item in session.items if ENTRY in item.stash}
    failures = []
    for place, (suite, test, run) in enumerate(keys, 1):
        item, following = items[suite, test], None
        if place < len(keys) and keys[place][:2] != (suite, test):
            following = items[keys[place][:2]]
        item.stash[ENTRY] = Entry(suite, test, run)
        for report in runtestprotocol(item, log=False, nextitem=following):
            if noted := json.loads(getattr(report, CASE, "[null]"))[-1]:
                failures.append((suite, test, run, noted))
    return failures
