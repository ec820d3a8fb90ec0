"""One test for each task and run, and none that needs a model unless it was asked for."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

import pytest

from gigachad.core.errors import GigachadError
from gigachad.core.task import Task, slice_values
from pytest_gigachad.last_failed import failed_last_time
from pytest_gigachad.marker_expression import asked_for
from pytest_gigachad.options import Options, usage_errors
from pytest_gigachad.ordinary.idle_settings import idle_settings
from pytest_gigachad.ordinary.marker import GRADE, Marker
from pytest_gigachad.ordinary.running import is_marked_to_skip
from pytest_gigachad.source import Case, Selection, Source

FIXTURE = "outcome"
_OTHER_MODEL_MARKERS = ("determinism", "bench")


def case_of(item: pytest.Item) -> Case | GigachadError | None:
    """The test's case, or the error from loading its suite."""
    param = item.callspec.params.get(FIXTURE) if hasattr(item, "callspec") else None
    return param if isinstance(param, Case | GigachadError) else None


class Collection:
    def __init__(
        self, config: pytest.Config, options: Options, source: Source, marker: Marker
    ) -> None:
        self._marker = marker
        self._config, self._options, self._source = config, options, source
        self._tasks = cache(source.tasks)
        self._words = set(re.findall(r"\w+", config.getoption("markexpr") or ""))
        here = config.invocation_params.dir
        typed = (here / word.partition("::")[0] for word in config.getoption("file_or_dir") or ())
        self._paths = {path.resolve() for path in typed} - {options.project.root.resolve()}
        self._left_out: set[str] = set()
        self._deselected: set[str] = set()
        self._none_chosen = False
        self._named = asked_for(config.getoption("markexpr") or "")
        self._with_a_test: set[str] = set()
        """The suites for which some test, selected or not, takes the fixture."""

    @property
    def _model_markers(self) -> set[str]:
        return {*self._options.project.suites, *self._marker.collected, *_OTHER_MODEL_MARKERS}

    @cached_property
    def _failed(self) -> set[str]:
        return failed_last_time(self._config)

    def _is_wanted(self, node: pytest.Item, markers: set[str]) -> bool:
        if markers & self._words:
            return True
        if self._words & self._model_markers and "not" not in self._words:
            return False  # -m is about to leave it out.
        if node.nodeid.partition("[")[0] in self._failed:
            return True
        path = node.path.resolve()
        return self._options.any_given or any(map(path.is_relative_to, self._paths))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        markers = {marker.name for marker in metafunc.definition.iter_markers()}
        suites = sorted(markers & self._options.project.suites.keys())
        if FIXTURE not in metafunc.fixturenames or not suites:
            return
        if len(suites) > 1:
            pytest.fail(f"a test belongs to one suite, not {' and '.join(suites)}", pytrace=False)
        self._with_a_test.add(suites[0])
        if self._is_wanted(metafunc.definition, markers):
            self._parametrize(metafunc, suites[0])

    def _parametrize(self, metafunc: pytest.Metafunc, suite: str) -> None:
        try:
            tasks = self._tasks(suite)
        except GigachadError as error:
            # Reported later, and only if -m and -k leave this test in.
            options = self._options
            has_file = options.project.suites[suite].tasks or suite in options.task_files
            marks = [] if has_file or suite in self._words else [pytest.mark.skip(str(error))]
            broken = pytest.param(None if marks else error, id="tasks", marks=marks)
            metafunc.parametrize(FIXTURE, [broken], indirect=True)
            return
        cases = [Case(suite, task, run) for run in range(self._options.runs) for task in tasks]
        ids = [f"{case.task.id}-run{case.run}" for case in cases]
        metafunc.parametrize(FIXTURE, cases, ids=ids, indirect=True)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        kept: list[pytest.Item] = []
        dropped: list[pytest.Item] = []
        model_markers = self._model_markers
        for item in items:
            markers = set() if case_of(item) else {mark.name for mark in item.iter_markers()}
            needs_model = markers & model_markers
            if needs_model and not self._is_wanted(item, markers):
                self._left_out |= needs_model
                dropped.append(item)
            elif isinstance(case := case_of(item), Case) and not self._is_chosen(case.task):
                dropped.append(item)
            else:
                kept.append(item)
        self._none_chosen = any(map(case_of, dropped)) and not any(map(case_of, kept))
        if dropped:
            self._config.hook.pytest_deselected(items=dropped)
            items[:] = kept

    def _is_chosen(self, task: Task) -> bool:
        wanted = self._options.where.items()
        return all(not values.isdisjoint(slice_values(task, column)) for column, values in wanted)

    def pytest_report_collectionfinish(self) -> list[str]:
        notes = {
            "these load a model, so select them with -m": self._left_out,
            "not judged, as every test is deselected": self._deselected,
        }
        return [
            f"gigachad: {note}: {', '.join(sorted(names))}"
            for note, names in notes.items()
            if names
        ]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        items = [item for item in session.items if not is_marked_to_skip(item)]
        selection = Selection(rosters=self._marker.rosters(items))
        faults = [*_shared_calls(items), *([] if session.testsfailed else self._untested(items))]
        for case in map(case_of, items):
            if isinstance(case, GigachadError):
                faults.append(case)
            elif case is not None:
                # A run builds on the conductances of those before it, so they are made too.
                runs = selection.runs.setdefault(case.suite, {})
                runs[case.task.id] = max(runs.get(case.task.id, 0), case.run + 1)
        suites = {*self._options.project.suites, *self._marker.collected}
        idle = (suites & self._named.keys()) - {*selection.runs, *selection.rosters}
        skipped = {mark.name for item in session.items for mark in item.iter_markers()}
        selection.skipped, self._deselected = sorted(idle & skipped), idle - skipped
        if selection and (stray := self._marker.stray_gates()):
            faults.append(stray)
        if selection.rosters:
            cases = [case for case in map(case_of, items) if isinstance(case, Case)]
            faults += idle_settings(self._config, self._options, [*selection.rosters], cases)
        if self._options.where and selection.rosters:
            faults.append(
                GigachadError("--gigachad-where cannot choose among ordinary tests; use -k")
            )
        elif self._none_chosen:
            faults.append(GigachadError("--gigachad-where matches none of the selected tasks"))
        for fault in faults[:1]:
            with usage_errors():
                self._source.refuse(fault)
        self._source.select(selection)

    def _untested(self, items: list[pytest.Item]) -> Iterator[GigachadError]:
        """A suite that was asked for and has nothing to run it would be green with no gate."""
        named = {} if self._failed else self._named
        asked = set(named)
        asked.update(
            mark.name for item in items if not case_of(item) for mark in item.iter_markers()
        )
        ordinary = self._marker.collected
        for suite in sorted(name for name in asked & ordinary.keys() if not ordinary[name]):
            yield GigachadError(
                f"no test of the suite {suite} takes the `{GRADE}` fixture, so it has no task"
            )
        for suite in sorted(
            asked & self._options.project.suites.keys() - self._with_a_test - set(ordinary)
        ):
            yield GigachadError(
                f"the suite {suite} was asked for, but no test runs it; write one with"
                f" @pytest.mark.{suite} that takes the `{FIXTURE}` fixture"
            )
        if narrowed := {name for name in named if named[name]} & {*self._with_a_test, *ordinary}:
            selected = {mark.name for item in items for mark in item.iter_markers()}
            for suite in sorted(narrowed - selected):
                yield GigachadError(
                    f"-m gives {suite} arguments, and no test of that suite was selected; to choose"
                    " tasks by a column, use --gigachad-where=COLUMN=VALUE"
                )


def _shared_calls(items: list[pytest.Item]) -> Iterator[GigachadError]:
    """A task is answered once for all its tests, so no fixture may vary what it is answered by."""
    first: dict[tuple[str, str], int] = {}
    for item in items:
        if not (isinstance(item, pytest.Function) and isinstance(case_of(item), Case)):
            continue
        for name in item.callspec.indices.keys() - {FIXTURE}:
            value = id(item.callspec.params[name])
            if first.setdefault((item.nodeid.partition("[")[0], name), value) != value and (
                _reaches_a_fixture(item, name)
            ):
                yield GigachadError(
                    f"{item.originalname} varies the fixture `{name}`, but each task is answered"
                    " once for all its tests, so the variants would share one call. Declare a"
                    " suite for each, or write an ordinary test with `llm` and `grade`"
                )
                return


def _reaches_a_fixture(item: pytest.Function, name: str) -> bool:
    """False for a plain argument of the test, which is used only after the answer has come."""
    fixtures = item._fixtureinfo.name2fixturedefs
    is_plain = fixtures[name][-1].func.__module__.startswith("_pytest.")
    return not is_plain or any(name in found[-1].argnames for found in fixtures.values())
