"""Suites of ordinary tests, whose tasks are known only as each test grades an answer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.records import CALLS, Check, Plan, Result
from gigachad.core.request import Completion, Request
from gigachad.core.secrets import redacted
from gigachad.core.settings import Suite
from gigachad.core.task import Task, task_id
from gigachad.core.trace import CaseKey
from gigachad.pipeline.calls import Calls
from gigachad.pipeline.runner import Runner
from gigachad.pipeline.scoring import cost_of
from gigachad.results.baseline import baseline_path
from gigachad.results.reference import Reference, read_reference
from gigachad.results.scores import Answer, CaseScore, TaskScores

_OPTIONS = "(options)"


class Roster(Struct):
    """A suite's tests, as collected. An id is a path from the project's root, `::` and a name."""

    selected: dict[str, list[int]] = {}
    """With the runs of each."""
    collected: list[str] = []
    """Those that grade, selected or not."""
    files: list[str] = []
    """Those whose every test was collected."""


class Mark(Struct, frozen=True):
    """What a test's scorers made of one answer."""

    answer: Answer
    ok: bool
    code: str
    reason: str
    scores: dict[str, float]
    fields: dict[str, bool] = {}
    label: str | None = None


def task_name(test: str, number: int) -> str:
    """A test's second graded answer is the task `ID#2`, and so on."""
    return test if number == 1 else f"{test}#{number}"


def route_of(task: str) -> str:
    """Its test function, so that equal rows of two functions are two tasks."""
    return test_of(task).partition("::")[2].partition("[")[0]


def test_of(task: str) -> str:
    return re.sub(r"#\d+\Z", "", task)


class GradedSuites:
    """Under xdist, workers call the first six methods from afar."""

    def __init__(self, runner: Runner, rosters: dict[str, Roster], baselines: Path) -> None:
        self._runner, self._calls, self.rosters = runner, Calls(runner), rosters
        profile = runner.models.profile_name
        self._stored = cache(lambda name: read_reference(baseline_path(baselines, profile, name)))
        self._tasks: dict[str, dict[str, Task]] = defaultdict(dict)
        self._runs: dict[tuple[str, str], set[int]] = defaultdict(set)
        self._scorers: dict[str, dict[str, str]] = defaultdict(dict)
        self._remarked: dict[tuple[str, str], dict[Answer, Mark]] = defaultdict(dict)
        self._finished: set[CaseKey] = set()
        self._unplanned = set(rosters)

    def is_stopped(self) -> bool:
        return self._runner.cancel.is_set()

    def ask(self, key: CaseKey, requests: list[Request]) -> list[Completion]:
        return self._calls.ask(key, requests)

    def to_mark_again(self, key: CaseKey, scorers: dict[str, str]) -> list[Answer]:
        """The baseline's answers, unless the scorers have versions, and those are as they were."""
        suite, name, _ = key
        self._scorers[suite] |= {
            f"{CALLS}{scorer}": each for scorer, each in scorers.items() if each
        }
        old = self._stored(suite).stored
        if old is None or name not in old.tasks or (suite, name) in self._remarked:
            return []
        same = all(old.fingerprint.get(f"{CALLS}{s}") == each for s, each in scorers.items())
        return (
            []
            if same and scorers.keys() == old.tasks[name].scores.keys()
            else old.tasks[name].answers
        )

    def submit(self, key: CaseKey, task: Task, mark: Mark, again: list[Mark]) -> None:
        """`again` marks the answers of the baseline."""
        suite, name, run = key
        self._remarked[suite, name].update((each.answer, each) for each in again)
        nodes = self._calls.take((suite, test_of(name), run))
        # The application may have caught the error, and answered with an apology.
        error = next((node.error for node in nodes if node.error), None)
        error = error or (redacted(mark.reason) if mark.code == "error" else None)
        ok, code = mark.ok and not error, "error" if error else mark.code
        self._tasks[suite][name] = task if not error else self._tasks[suite].get(name, task)
        self._runs[suite, name].add(run)
        self._unplanned.add(suite)
        result = Result(
            suite=suite,
            task=name,
            run=run,
            task_id=task_id(task.input),
            route=task.route or suite,
            ok=ok,
            code=code,
            reason=error or mark.reason,
            final=mark.answer.text,
            final_by="organ",
            keyed=True,
            scores=dict.fromkeys(mark.scores, 0.0) if error else mark.scores,
            label=None if error else mark.label,
            fields=mark.fields,
            model=next((node.model for node in nodes), None),
            organ_ok=ok,
            organ_code=code,
            resolved_by="organ" if ok else None,
            error=error,
            **cost_of(nodes),
        )
        self._runner.writer.write(result)

    def ungraded(self, key: CaseKey, cause: str, skipped: bool) -> None:
        """A test that ended first stays in the rates, unless it skipped and never was a task."""
        old = self._stored(key[0]).stored
        if not skipped or (old and key[1] in old.tasks):
            mark = Mark(Answer("organ", ""), False, "error", cause, {})
            self.submit(key, _unknown(key[1]), mark, [])

    def finish(self, key: CaseKey) -> None:
        """The test has ended, so it has graded all that it will."""
        self._finished.add(key)
        self._unplanned.add(key[0])

    def plan(self) -> None:
        """Trace the plans of the suites that have had results since they were last planned."""
        config, models = self._runner.models.config, self._runner.models
        while self._unplanned:
            name = min(self._unplanned)
            self._unplanned.remove(name)
            suite, tasks = config.suites.get(name, Suite()), dict(self._tasks[name])
            runs = defaultdict(set, {task: set(self._runs[name, task]) for task in tasks})
            for task, run in self._owed(name):
                tasks.setdefault(task, _unknown(task))
                runs[task].add(run)
            plan = Plan(
                suite=name,
                policy="organ_only",
                fallback=False,
                tasks=[tasks[task] for task in sorted(tasks)],
                runs={task: sorted(runs[task]) for task in sorted(tasks)},
                must_pass=suite.must_pass,
                scored=suite.scored,
                known_failures=models.profile.known_failures.get(name, ()),
                slices=suite.slices,
                unseen=self._unseen(name),
                ordinary=True,
            )
            self._note_idle_model(name)
            self._runner.writer.write(plan)
            parts = {"tasks": digest([(task.id, task.content) for task in plan.tasks])}
            try:
                full = not plan.unseen
                taken = self._calls.fingerprint(name, parts | self._scorers[name], full=full)
            except GigachadError:  # Each call has met the same error, and reports it.
                continue
            self._runner.writer.write(taken)

    def _owed(self, suite: str) -> Iterator[tuple[str, int]]:
        """The next answer of each test that a crash or a stop cut short. They count as missing."""
        roster = self.rosters[suite]
        for test in roster.selected.keys() & roster.collected:
            for run in roster.selected[test]:
                if (suite, test, run) not in self._finished:
                    names = (task_name(test, number) for number in count(1))
                    yield next(name for name in names if run not in self._runs[suite, name]), run

    def _note_idle_model(self, suite: str) -> None:
        """A candidate that nothing asked would be green on the strength of another model."""
        runner, trace = self._runner, self._runner.writer.trace
        is_noted = any(check.task == _OPTIONS for check in trace.checks)
        is_idle = self._tasks[suite] and not trace.nodes and not runner.cancel.is_set()
        if is_idle and not is_noted and runner.models.is_overridden([suite]):
            failure = "the command line gave another model, but no test called `llm`"
            runner.writer.write(Check(suite=suite, task=_OPTIONS, run=0, failure=failure))

    def _unseen(self, suite: str) -> tuple[str, ...]:
        """Tasks that did not run, but whose tests are not known to be gone."""
        roster, old, root = (
            self.rosters[suite],
            self._stored(suite).stored,
            self._runner.models.config.root,
        )
        selected, collected, files = map(set, (roster.selected, roster.collected, roster.files))
        cut_short = {test_of(task) for task, _ in self._owed(suite)}
        planned = {*self._tasks[suite], *(task for task, _ in self._owed(suite))}

        def is_unseen(task: str) -> bool:
            test, file = test_of(task), task.partition("::")[0]
            if test in selected:
                return test in cut_short and task not in planned
            return test in collected or (file not in files and (root / file).is_file())

        return tuple(sorted(filter(is_unseen, {*collected, *(old.tasks if old else ())})))

    def requests(self, suite: str) -> list[tuple[str, Request]]:
        """Each with its test, in an order that threads and workers do not change."""
        return [(test, asked) for (test, _), asked in sorted(self._calls.requests[suite].items())]

    def reference(self, suite: str) -> Reference:
        """The baseline, with its answers as today's tests marked them."""
        stored = self._stored(suite)
        if stored.stored is None:
            return stored
        tasks = dict(stored.stored.tasks)
        for name, task in tasks.items():
            if marks := self._remarked.get((suite, name)):
                cases = {run: _marked(case, marks) for run, case in task.cases.items()}
                tasks[name] = TaskScores.of(task.content, task.input, cases)
        return Reference(stored.stored, replace(stored.stored, tasks=tasks))


def _unknown(name: str) -> Task:
    """A task whose test never said what its key is."""
    return Task(name, name, route_of(name))


def _marked(case: CaseScore, marks: dict[Answer, Mark]) -> CaseScore:
    if case.final is None or (mark := marks.get(case.final)) is None:
        return case
    return case._replace(
        organ_ok=mark.ok, outcome="organ" if mark.ok else "miss", scores=mark.scores
    )
