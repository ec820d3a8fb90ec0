"""Running ordinary tests: their fixtures, their misses, and the further runs of a noisy model."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pytest
from _pytest.runner import runtestprotocol

from gigachad.core.errors import GigachadError
from gigachad.core.request import Completion, Request
from gigachad.core.terminal import printable
from gigachad.core.trace import CaseKey
from pytest_gigachad.options import Options
from pytest_gigachad.ordinary.marker import ENTRY, GRADE, MARKER, Entry
from pytest_gigachad.source import CASE, Source

if TYPE_CHECKING:
    from gigachad.scorers import Scorer
    from pytest_gigachad.ordinary.grader import Grader
    from pytest_gigachad.ordinary.llm import Llm

_GRADER = pytest.StashKey["Grader"]()
_UNMARKED = f'mark this test with its suite, as in @pytest.mark.{MARKER}("support")'


class Running:
    def __init__(self, options: Options, source: Source) -> None:
        self._options, self._source = options, source
        self._current: Entry | None = None
        self._scorers: dict[str, Scorer] = {}

    @pytest.fixture(scope="session")
    def llm(self) -> "Iterator[Llm]":
        """The profile's model. Its calls are traced under whichever test is running."""
        from pytest_gigachad.ordinary.llm import Llm

        with closing(Llm(self._ask)) as llm:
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
            request.node.stash[ENTRY], self._source.graded(), self._options.project, self._scorers
        )
        request.node.stash[_GRADER] = grader
        return grader

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._current = item.stash.get(ENTRY, None)
        if self._current:
            self._source.graded()  # In this thread, whichever one the application calls from.
        if _GRADER in item.stash:  # It is being run again.
            del item.stash[_GRADER]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (entry := item.stash.get(ENTRY, None)) is None:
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
        if call.excinfo and call.when != "teardown":
            self._note_ungraded(item, entry, call.excinfo.exconly(), skipped=report.skipped)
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

    def _note_ungraded(self, item: pytest.Item, entry: Entry, cause: str, *, skipped: bool) -> None:
        from pytest_gigachad.ordinary.grader import task_of

        graded = _GRADER in item.stash and item.stash[_GRADER].marks
        if (
            GRADE in getattr(item, "fixturenames", ())
            and not graded
            and not is_marked_to_skip(item)
        ):
            task, why = task_of(entry, entry.id, {}), f"the test ended before it graded: {cause}"
            self._source.graded().ungraded(entry, task, why, skipped)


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
