"""The one process that runs the pipeline, writes the trace and judges the run."""

import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cache, partial
from threading import Event
from typing import TYPE_CHECKING, Any

import msgspec
import pytest

from gigachad.core.bulk import in_bulk
from gigachad.core.progress import progress
from gigachad.core.records import Check, Gate, Result
from gigachad.core.secrets import redacted
from gigachad.core.task import Task
from gigachad.core.trace import CaseKey
from pytest_gigachad.last_failed import LastFailed
from pytest_gigachad.options import Options, usage_errors
from pytest_gigachad.progress_stream import ProgressStream
from pytest_gigachad.results_folder import ResultsFolder
from pytest_gigachad.source import CASE, Selection
from pytest_gigachad.terminal import Terminal

if TYPE_CHECKING:
    from gigachad.pipeline.runner import Runner
    from gigachad.pipeline.suites import SuiteTasks
    from gigachad.results.graded import GradedSuites
    from gigachad.results.scores import Scores
    from gigachad.results.settling import Settling
    from gigachad.results.suite import SuiteRun


class Session:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.options = options
        self.cancel = Event()
        self._read = cache(self._load)
        self.graded: GradedSuites | None = None
        self._config, self._open = config, ExitStack()
        self._started: tuple[Runner, Settling, ResultsFolder] | None = None
        self._skipped: list[Gate] = []
        self._failures: list[tuple[str, str, int, str]] = []
        self._terminal, self._last_failed = Terminal(config), LastFailed()
        config.pluginmanager.register(self._terminal, "gigachad-terminal")
        config.pluginmanager.register(self._last_failed, "gigachad-last-failed")
        config.pluginmanager.register(ProgressStream(config), "gigachad-progress")

    def tasks(self, suite: str) -> list[Task]:
        return self._read(suite).tasks

    @in_bulk()
    def _load(self, suite: str) -> "SuiteTasks":
        from gigachad.pipeline.suites import read_suite

        return read_suite(self.options.project, suite, self.options.task_files.get(suite))

    def note_skipped(self, suites: list[str]) -> None:
        cause = (
            "-m asked for this suite, but all its tests are marked to skip, so nothing shows that"
            " it is no worse; remove the mark, or leave the suite out of -m"
        )
        self._skipped = [Gate(f"{suite}.skipped", "fail", cause) for suite in suites]

    @in_bulk()
    def start(self, selection: Selection) -> None:
        from gigachad.pipeline.planning import plan_suite
        from gigachad.pipeline.runner import Runner
        from gigachad.results.settling import Settling

        options = self.options
        plans = [
            plan_suite(
                options.models,
                suite,
                self.tasks(suite),
                selection.runs[suite],
                policy=options.policy,
                reading=self._read(suite).description,
                own_tasks=suite not in options.task_files,
            )
            for suite in options.project.suites  # So that the order of the tests changes nothing.
            if suite in selection.runs
        ]
        gates = map(options.project.gates.get, [*selection.runs, *selection.rosters])
        claim = cache(lambda: self._open.enter_context(closing(ResultsFolder(options.out))))
        runner = Runner(
            options.models,
            plans,
            lambda: claim().trace,
            seed=options.seed,
            resume=options.resume,
            reuse=not any(limits.max_time_growth is not None for limits in gates if limits),
            cancel=self.cancel,
        )
        self._open.enter_context(closing(runner))
        probe = partial(self._measure_drift, runner)
        settling = Settling(runner, options.baselines, probe, update=options.update)
        self._started = runner, settling, claim()
        claim().remove_stale_files()
        if selection.rosters:
            from gigachad.results.graded import GradedSuites, Roster

            rosters = msgspec.convert(msgspec.to_builtins(selection.rosters), dict[str, Roster])
            self.graded = GradedSuites(runner, rosters, options.baselines)

    def _measure_drift(self, runner: "Runner", suite: "SuiteRun", old: "Scores | None") -> None:
        from gigachad.results.drift_gates import wants_logits

        if wants_logits(self.options.project.gates.get(suite.name)):
            from gigachad.probes.drift.gating import DriftProbe, lending
            from gigachad.probes.drift.meter import Meter

            asked = self.graded.requests(suite.name) if self.graded and suite.plan.ordinary else []
            with lending(runner.models) as backend:
                DriftProbe(runner, Meter(backend, self.cancel), asked)(suite, old)

    def settle_graded(self, run_again: Callable[[list[CaseKey]], object]) -> None:
        """Call it once every ordinary test has run."""
        if self._started and self.graded:
            self._started[1].settle_graded(self.graded, run_again)

    def results(self) -> Iterator[Result]:
        """Those that are still to be made."""
        return self._started[1].results() if self._started else iter(())

    def note_failure(self, suite: str, task: str, run: int, failure: str) -> None:
        self._failures.append((suite, task, run, redacted(failure)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if noted := getattr(report, CASE, None):
            suite, task, run, failure = json.loads(noted)
            self._last_failed.tests[suite].add(report.nodeid)
            if failure and report.failed:  # A plugin may have made it a first try, to be run again.
                self.note_failure(suite, task, run, failure)

    # Inside the terminal's wrapper, which closes the line of dots, and outside the sources'.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        with self._open:
            try:
                return (yield)
            finally:
                if self._started:
                    with self._started[0].writer.lock, usage_errors():
                        self._conclude(session, *self._started)
                else:
                    self._terminal.report_gates(session, self._skipped)

    @in_bulk()
    def _conclude(
        self, session: pytest.Session, runner: "Runner", settling: "Settling", folder: ResultsFolder
    ) -> None:
        from gigachad.results.conclude import conclude
        from gigachad.results.judge import Judge

        options, writer = self.options, runner.writer
        progress.clear()
        if self.graded:
            self.graded.plan()
        for suite, task, run, failure in sorted(self._failures):
            writer.write(Check(suite=suite, task=task, run=run, failure=failure))
        judge = Judge(
            config=options.project,
            baselines=options.baselines,
            update=options.update,
            baselines_given=options.baselines_given,
            arguments=options.arguments,
            runs=options.runs,
            references=settling.references,
            unsettled=settling.unsettled,
        )
        conclusion = conclude(
            writer.trace, judge, lambda summary: [*self._skipped, *self._further_gates(summary)]
        )
        conclusion.summary["resumed_completions"] = runner.reused
        stored = runner.stored
        conclusion.summary["stored_completions"] = stored.reused if stored else 0
        writer.write(conclusion.judgement)
        self._last_failed.note(conclusion.judgement.gates)
        out = os.path.relpath(folder.path, self._config.invocation_params.dir)
        resumed = f"resumed: {runner.reused:,} completions reused from an unfinished run\n"
        ending = resumed * options.resume
        if stored and stored.storable:
            ending += f"{stored.reused:,} of {stored.storable:,} answers reused from earlier runs\n"
        self._terminal.show(session, writer.trace, conclusion.summary, f"{ending}results: {out}")
        folder.write(writer.trace, conclusion)
        self._config.hook.pytest_gigachad_summary(summary=conclusion.summary)

    def _further_gates(self, summary: dict[str, Any]) -> list[Gate]:
        """A hook that breaks is a failed gate, so that the run keeps its results and is red."""
        try:
            replies = self._config.hook.pytest_gigachad_gates(summary=summary)
            gates = [gate for reply in replies for gate in _each(reply)]
            return msgspec.convert(msgspec.to_builtins(gates), list[Gate])
        except Exception as error:
            cause = redacted(f"{type(error).__name__}: {error}")
            return [Gate("pytest_gigachad_gates", "fail", cause)]


def _each(reply: Any) -> Iterable[object]:
    return [reply] if isinstance(reply, Gate | dict) else reply
