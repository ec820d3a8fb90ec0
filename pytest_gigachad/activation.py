"""Setting the plugin up in a project that uses it."""

from pathlib import Path
from typing import Any

import pytest

from gigachad.config import load_config
from gigachad.core.folders import FRESH
from pytest_gigachad import fixtures
from pytest_gigachad.cases import Cases
from pytest_gigachad.collection import Collection
from pytest_gigachad.options import Options, usage_errors
from pytest_gigachad.ordinary.marker import Marker
from pytest_gigachad.ordinary.running import Running
from pytest_gigachad.source import Source

_MARKERS = {
    "gigachad(suite)": "makes an ordinary test part of a suite; loads a model",
    "audit": "measures the verifiers with wrong answers",
    "fuzz": "property-based tests of the verifiers and the shim",
    "physarum": "checks of the pruning kernel",
    "determinism": "checks that a model repeats itself; loads a model",
    "bench": "benchmarks; some load a model",
}


def activate(config: pytest.Config, root: Path, typed: dict[str, Any]) -> None:
    with usage_errors():
        options = Options.read(config, load_config(root), typed)
    if typed.get("fresh"):  # A variable, since scorers run in any process and know no options.
        patch = pytest.MonkeyPatch()
        patch.setenv(FRESH, "1")
        config.add_cleanup(patch.undo)
    suites = dict.fromkeys(options.project.suites, "a gigachad suite; loads a model")
    for name, purpose in (suites | _MARKERS).items():
        config.addinivalue_line("markers", f"{name}: {purpose}")

    register = config.pluginmanager.register
    config.stash[fixtures.OPTIONS] = options
    register(fixtures, "gigachad-fixtures")
    source: Source
    if hasattr(config, "workerinput"):
        from pytest_gigachad.xdist.worker import Worker

        source = Worker(config.workerinput, options)
    else:
        from pytest_gigachad.in_process import InProcess
        from pytest_gigachad.session import Session

        session = Session(config, options)
        register(session, "gigachad-session")
        source = InProcess(session)
        if config.getoption("tx", None) and config.getoption("dist", "no") != "no":
            from pytest_gigachad.xdist.controller import Controller

            register(Controller(session), "gigachad-controller")
    register(source, "gigachad-source")
    marker = Marker(config, options)
    register(marker, "gigachad-marker")
    register(Running(options, source), "gigachad-running")
    register(Collection(config, options, source, marker), "gigachad-collection")
    register(Cases(options, source), "gigachad-cases")
