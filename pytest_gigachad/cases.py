"""The `outcome` fixture, and how an outcome becomes a pass, a miss or a failure."""

import json
from collections.abc import Generator

import pytest

from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.terminal import printable
from gigachad.results.outcome import Miss, Outcome
from pytest_gigachad.collection import FIXTURE, case_of
from pytest_gigachad.options import Options
from pytest_gigachad.source import CASE, Case, Source

NOTE = "gigachad_report"
"""A test's `record_property` under this name is printed at the end of the run."""
_MISS = pytest.StashKey[str]()
_BY_VERDICT = pytest.StashKey[bool]()


class Cases:
    def __init__(self, options: Options, source: Source) -> None:
        self._options, self._source = options, source

    @pytest.fixture
    def outcome(self, request: pytest.FixtureRequest) -> Outcome:
        """How one task of the test's suite ended in one run."""
        case = getattr(request, "param", None)
        if isinstance(case, GigachadError):
            pytest.skip(printable(str(case)))  # The xdist controller ends the run with it.
        if not isinstance(case, Case):
            suites = ", ".join(self._options.project.suites) or "none yet"
            message = f"mark this test with a suite of gigachad.toml ({suites})"
            pytest.fail(message, pytrace=False)
        result = self._source.result(case.key)
        if result is None:
            pytest.skip("the run was stopped before this result arrived")
        return Outcome(case.task, result)

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        case, outcome = case_of(pyfuncitem), pyfuncitem.funcargs.get(FIXTURE)
        if not isinstance(case, Case) or not isinstance(outcome, Outcome):
            return (yield)
        if outcome.result.error:
            pyfuncitem.stash[_BY_VERDICT] = True
            pytest.fail(printable(outcome.result.error), pytrace=False)
        excused = case.task.id in self._options.known_failures(case.suite)
        try:
            yield
            if not case.task.should_miss:
                outcome.check()
            return True
        except AssertionError as error:
            if not isinstance(error, Miss) and not excused:
                raise
            miss = printable(str(error))
        if self._must_pass(case):
            pyfuncitem.stash[_BY_VERDICT] = True
            pytest.fail(miss, pytrace=False)
        # Not pytest.xfail(), whose traceback takes longer to format than the test took to run.
        pyfuncitem.stash[_MISS] = f"known failure: {miss}" if excused else miss
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.user_properties:
            report.user_properties = [
                (name, printable(str(value)) if name == NOTE else value)
                for name, value in report.user_properties
            ]
        case, error, failure = case_of(item), call.excinfo, None
        if not isinstance(case, Case):
            if report.failed and error and error.errisinstance(BackendError):
                report.longrepr = printable(str(error.value))  # The cause is not in the code.
            return report
        # In a subtest, a miss is reported here and never reaches the end of the test's function.
        is_miss = error is not None and error.errisinstance(Miss)
        if error and is_miss and not self._must_pass(case):
            report.outcome, report.wasxfail = "skipped", printable(str(error.value))
        elif call.when == "call" and error is None and _MISS in item.stash:
            report.outcome, report.wasxfail = "skipped", item.stash[_MISS]
            del item.stash[_MISS]  # A plugin may run the test again.
        elif report.failed:
            # A model's text in an assert's message could drive the terminal, or kill a worker.
            if (text := printable(report.longreprtext)) != report.longreprtext:
                report.longrepr = text
            if not (is_miss or (call.when == "call" and _BY_VERDICT in item.stash)):
                failure = error.exconly() if error else str(report.longrepr)
        if failure or call.when == "setup":
            setattr(report, CASE, json.dumps([*case.key, failure]))
        return report

    def _must_pass(self, case: Case) -> bool:
        excused = case.task.id in self._options.known_failures(case.suite)
        return self._options.project.suites[case.suite].must_pass and not excused
