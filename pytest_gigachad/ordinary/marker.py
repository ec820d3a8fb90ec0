"""Collecting the tests that carry `@pytest.mark.gigachad("SUITE")`."""

import os
import re
from collections import defaultdict
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pytest

from gigachad.config.references import name_fault
from gigachad.core.errors import GigachadError, unknown
from pytest_gigachad.options import Options, usage_errors

if TYPE_CHECKING:
    from gigachad.results.graded import Roster

MARKER, GRADE, RUN = "gigachad", "grade", "gigachad_run"


class Entry(NamedTuple):
    suite: str
    id: str
    """The same under any root folder, `--dist` and number of runs, unlike the node id."""
    run: int


ENTRY = pytest.StashKey[Entry]()


class Marker:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self.collected: dict[str, dict[str, None]] = defaultdict(dict)
        """By suite, the ids of its tests that grade, selected or not."""
        self._files: list[str] = []

    @pytest.fixture(name=RUN)
    def _run(self, request: pytest.FixtureRequest) -> int:
        """The index of this run of an ordinary test."""
        return request.node.stash[ENTRY].run if ENTRY in request.node.stash else 0

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        runs = range(self._options.runs)
        if metafunc.definition.get_closest_marker(MARKER) and len(runs) > 1:
            metafunc.fixturenames += [] if RUN in metafunc.fixturenames else [RUN]
            metafunc.parametrize(RUN, runs, ids=[f"run{run}" for run in runs], indirect=True)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if not (mark := item.get_closest_marker(MARKER)):
            return
        with usage_errors():
            suite = self._suite(item, mark)
        name, params = item.nodeid.partition("::")[2], getattr(item, "callspec", None)
        run = params.params.get(RUN) if params else None
        if run is not None:
            name = re.sub(rf"\[run{run}\]\Z|-run{run}(?=\]\Z)", "", name)
        entry = item.stash[ENTRY] = Entry(suite, f"{self._from_root(item.path)}::{name}", run or 0)
        if suite not in self.collected:
            self._config.addinivalue_line("markers", f"{suite}: a gigachad suite; loads a model")
        tests = self.collected[suite]
        if GRADE in getattr(item, "fixturenames", ()):
            tests[entry.id] = None
        item.add_marker(suite)

    def _suite(self, item: pytest.Item, mark: pytest.Mark) -> str:
        suite = next(iter((*mark.args, *mark.kwargs.values())), None)
        if not isinstance(suite, str):
            raise GigachadError(
                f'{item.nodeid}: name its suite, as in @pytest.mark.{MARKER}("support")'
            )
        declared = self._options.project.suites.get(suite)
        fault = name_fault(suite) or (
            declared and declared.tasks and "that suite has its own tasks"
        )
        if fault:
            raise GigachadError(f"{item.nodeid}: it cannot join the suite {suite!r}: {fault}")
        return suite

    def _from_root(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._options.project.root)).as_posix()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed and report.nodeid.endswith(".py"):
            self._files.append(self._from_root(self._config.rootpath / report.nodeid))

    def rosters(self, items: list[pytest.Item]) -> "dict[str, Roster]":
        """`items` are those that will run."""
        selected: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for entry in (item.stash[ENTRY] for item in items if ENTRY in item.stash):
            selected[entry.suite].setdefault(entry.id, []).append(entry.run)
        if not selected:
            return {}
        from gigachad.results.graded import Roster

        narrowed = self._config.getoption("lf", False) or any("::" in a for a in self._config.args)
        files = [] if narrowed else self._files
        return {
            suite: Roster(tests, list(self.collected[suite]), files)
            for suite, tests in selected.items()
        }

    def stray_gates(self) -> GigachadError | None:
        """A misspelt `[gates.NAME]` would hold no suite to its floors."""
        options = self._options
        known = {*options.project.suites, *self.collected}
        saw_everything = not self._config.getoption("file_or_dir")
        for name in sorted(options.project.gates.keys() - known):
            is_recorded = any(options.baselines.glob(f"*/{name}.json"))
            if not is_recorded and (saw_everything or get_close_matches(name, known, cutoff=0.8)):
                return GigachadError(
                    f"gigachad.toml: gates.{name}: {unknown('suite', name, known)}"
                )
        return None
