"""Without xdist, a test drives the pipeline until its result arrives, so -x and Ctrl-C stop it."""

from collections.abc import Generator, Iterator
from functools import partial
from typing import TYPE_CHECKING

import pytest

from gigachad.core.errors import GigachadError
from gigachad.core.records import Result
from gigachad.core.task import Task
from gigachad.core.terminal import printable
from gigachad.core.trace import CaseKey
from pytest_gigachad.collection import case_of
from pytest_gigachad.options import usage_errors
from pytest_gigachad.ordinary.running import is_marked_to_skip, run_again
from pytest_gigachad.session import Session
from pytest_gigachad.source import Selection

if TYPE_CHECKING:
    from gigachad.results.graded import GradedSuites


class InProcess:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._selection: Selection = Selection()
        self._results: Iterator[Result] = iter(())
        self._arrived: dict[CaseKey, Result] = {}
        self._last_test: pytest.Item | None = None

    def tasks(self, suite: str) -> list[Task]:
        return self._session.tasks(suite)

    def refuse(self, error: GigachadError) -> None:
        raise error

    def select(self, selection: Selection) -> None:
        self._selection = selection

    def result(self, key: CaseKey) -> Result | None:
        self._advance(key)
        return self._arrived.get(key)

    def graded(self) -> "GradedSuites":
        self._advance(None)  # A backend need not serve two batches at once.
        assert self._session.graded is not None
        return self._session.graded

    def _advance(self, key: CaseKey | None) -> None:
        try:
            while key not in self._arrived and (result := next(self._results, None)):
                self._arrived[result.suite, result.task, result.run] = result
        except GigachadError as error:
            pytest.exit(printable(str(error)), pytest.ExitCode.USAGE_ERROR)
        except BaseException:  # Such as this test's timeout. The next takes up the work.
            self._results = self._session.results()
            raise

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        option = session.config.option
        will_run = not (option.collectonly or getattr(option, "setupplan", False))
        if session.testsfailed and not option.continue_on_collection_errors:
            will_run = False
        if will_run:
            self._session.note_skipped(self._selection.skipped)
        if self._selection and will_run:
            with usage_errors():
                self._session.start(self._selection)
            self._results = self._session.results()
            tests = (item for item in reversed(session.items) if case_of(item))
            self._last_test = next((item for item in tests if not is_marked_to_skip(item)), None)
        try:
            finished = yield
        except BaseException:
            self._session.cancel.set()
            raise
        with usage_errors():
            for _ in self._results:  # A skipped test does not take its task out of the rates.
                pass
            self._session.settle_graded(partial(self._run_again, session))
        return finished

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        """Further runs are drawn while the fixtures stand: one may have started the server."""
        try:
            if item is self._last_test and not (item.session.shouldfail or item.session.shouldstop):
                if cancel_timer := getattr(item.config.hook, "pytest_timeout_cancel_timer", None):
                    cancel_timer(item=item)  # Their time is not this test's.
                self._advance(None)
        finally:
            yield

    def _run_again(self, session: pytest.Session, keys: list[CaseKey]) -> None:
        for failure in run_again(session, keys):
            self._session.note_failure(*failure)
