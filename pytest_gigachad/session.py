"""The one process that runs the pipeline, writes the trace and judges the run."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cache
from threading import Event
from typing import TYPE_CHECKING

import pytest

from gigachad.core.errors import GigachadError
from gigachad.core.progress import progress
from gigachad.core.records import Check, Plan, Result
from gigachad.core.task import Task
from gigachad.core.terminal import printable
from gigachad.core.trace import TRACE_NAME, CaseKey
from pytest_gigachad.cases import FAILED_CHECK
from pytest_gigachad.options import Options, usage_errors
from pytest_gigachad.progress_stream import ProgressStream
from pytest_gigachad.source import Selection
from pytest_gigachad.terminal import Ending

if TYPE_CHECKING:
    from gigachad.pipeline.runner import Runner


class Session:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.options = options
        self.cancel = Event()
        self.tasks = cache(self._load)
        self._runner: Runner | None = None
        self._failures: list[tuple[str, str, int, str]] = []
        self._ending = Ending(config, options)
        config.pluginmanager.register(self._ending, "gigachad-ending")
        config.pluginmanager.register(ProgressStream(config), "gigachad-progress")

    def _load(self, suite: str) -> list[Task]:
        from gigachad.tasks import load_suite

        return load_suite(self.options.project, suite, self.options.task_files.get(suite))

    def start(self, selection: Selection) -> Iterator[Result]:
        from gigachad.pipeline.runner import Runner

        options = self.options
        # In the file's order, so that the order of the tests changes nothing.
        suites = [suite for suite in options.project.suites if suite in selection]
        self._runner = Runner(
            options.models,
            [self._plan(suite, selection[suite]) for suite in suites],
            options.out / TRACE_NAME,
            seed=options.seed,
            resume=options.resume,
            cancel=self.cancel,
        )
        self._ending.remove_stale_files()
        return self._runner.results()

    def _plan(self, name: str, runs: dict[str, int]) -> Plan:
        suite, tasks = self.options.project.suites[name], self.tasks(name)
        policy = self.options.policy or suite.policy
        can_fall_back = suite.fallback and policy != "organ_only"
        return Plan(
            suite=name,
            policy=policy,
            fallback=can_fall_back and self.options.models.fallback is not None,
            tasks=tasks,
            runs={task.id: list(range(runs[task.id])) for task in tasks if task.id in runs},
            must_pass=suite.must_pass,
            scored=suite.scored,
            known_failures=self.options.known_failures(name),
        )

    def note_failure(self, suite: str, task: str, run: int, failure: str) -> None:
        self._failures.append((suite, task, run, failure))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if failed := getattr(report, FAILED_CHECK, None):
            self.note_failure(*json.loads(failed))

    # Inside the terminal's wrapper, which closes the line of dots, and outside the sources'.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            if runner := self._runner:
                with closing(runner), runner.writer.lock, usage_errors():
                    progress.clear()
                    for suite, task, run, failure in sorted(self._failures):
                        runner.writer.write(Check(suite=suite, task=task, run=run, failure=failure))
                    self._ending.conclude(session, runner.writer)


class InProcess:
    """A test that needs a result drives the pipeline until it arrives, so -x and Ctrl-C stop it."""

    def __init__(self, conductor: Session) -> None:
        self._conductor = conductor
        self._selection: Selection = {}
        self._results: Iterator[Result] = iter(())
        self._arrived: dict[CaseKey, Result] = {}

    def tasks(self, suite: str) -> list[Task]:
        return self._conductor.tasks(suite)

    def refuse(self, error: GigachadError) -> None:
        raise error

    def select(self, selection: Selection) -> None:
        self._selection = selection

    def result(self, key: CaseKey) -> Result | None:
        try:
            while key not in self._arrived and (result := next(self._results, None)):
                self._arrived[result.suite, result.task, result.run] = result
        except GigachadError as error:
            pytest.exit(printable(str(error)), pytest.ExitCode.USAGE_ERROR)
        return self._arrived.get(key)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        option = session.config.option
        will_run = not (option.collectonly or getattr(option, "setupplan", False))
        if session.testsfailed and not option.continue_on_collection_errors:
            will_run = False
        if self._selection and will_run:
            with usage_errors():
                self._results = self._conductor.start(self._selection)
        finished = yield
        with usage_errors():
            for _ in self._results:  # A skipped test does not take its task out of the rates.
                pass
        return finished
