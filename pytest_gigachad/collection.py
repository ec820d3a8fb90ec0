"""One test for each task and run, and none that needs a model unless it was asked for."""

import re
from functools import cache

import pytest

from gigachad.core.errors import GigachadError
from pytest_gigachad.options import Options, usage_errors
from pytest_gigachad.plugin import options_given
from pytest_gigachad.source import Case, Selection, Source

FIXTURE = "outcome"
_OTHER_MODEL_MARKERS = ("determinism", "bench")


def case_of(item: pytest.Item) -> Case | GigachadError | None:
    """The test's case, or the error from loading its suite."""
    param = item.callspec.params.get(FIXTURE) if hasattr(item, "callspec") else None
    return param if isinstance(param, Case | GigachadError) else None


def _is_marked_to_skip(item: pytest.Item) -> bool:
    return any(
        mark.name == "skip" or (mark.name == "skipif" and True in mark.args)
        for mark in item.iter_markers()
    )


class Collection:
    def __init__(self, config: pytest.Config, options: Options, source: Source) -> None:
        self._config, self._options, self._source = config, options, source
        self._tasks = cache(source.tasks)
        self._model_markers = {*options.project.suites, *_OTHER_MODEL_MARKERS}
        self._words = set(re.findall(r"\w+", config.getoption("markexpr") or ""))
        here = config.invocation_params.dir
        typed = (here / word.partition("::")[0] for word in config.getoption("file_or_dir") or ())
        self._paths = {path.resolve() for path in typed} - {options.project.root.resolve()}
        self._left_out: set[str] = set()

    def _is_wanted(self, node: pytest.Item, markers: set[str]) -> bool:
        if markers & self._words:
            return True
        if self._words & self._model_markers and "not" not in self._words:
            return False  # -m is about to leave it out.
        path = node.path.resolve()
        return options_given(self._config) or any(map(path.is_relative_to, self._paths))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        markers = {marker.name for marker in metafunc.definition.iter_markers()}
        suites = sorted(markers & self._options.project.suites.keys())
        if FIXTURE not in metafunc.fixturenames or not suites:
            return
        if len(suites) > 1:
            pytest.fail(f"a test belongs to one suite, not {' and '.join(suites)}", pytrace=False)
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
        for item in items:
            markers = set() if case_of(item) else {mark.name for mark in item.iter_markers()}
            needs_model = markers & self._model_markers
            if needs_model and not self._is_wanted(item, markers):
                self._left_out |= needs_model
                dropped.append(item)
            else:
                kept.append(item)
        if dropped:
            self._config.hook.pytest_deselected(items=dropped)
            items[:] = kept

    def pytest_report_collectionfinish(self) -> list[str]:
        names = ", ".join(sorted(self._left_out))
        return [f"gigachad: these load a model, so select them with -m: {names}"] if names else []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        selection: Selection = {}
        for item in session.items:
            case = case_of(item)
            if case is None or _is_marked_to_skip(item):
                continue
            if isinstance(case, GigachadError):
                with usage_errors():
                    self._source.refuse(case)
            else:
                # A run builds on the conductances of those before it, so they are made too.
                runs = selection.setdefault(case.suite, {})
                runs[case.task.id] = max(runs.get(case.task.id, 0), case.run + 1)
        self._source.select(selection)
