"""A small project on scripted models, to drive through pytest and the command line."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest

from gigachad.core.trace import read_trace

CONFIG = """\
[profiles.default]
model = "python:model:small"
fallback = "python:model:large"

[organs.echo]
prompt = "Reply with the number."
match = "^[0-9]+ "
schema = { type = "object", required = ["word"], properties = { word = { type = "string" } } }

[suites.words]
tasks = "words.jsonl"
route = "echo"
policy = "escalate"
"""
TEST = """\
import pytest

@pytest.mark.words
def test_word(outcome):
    outcome.check()
"""
MIXED = ["organ", "shim", "wound", "fallback", "never", "luck", "luck", "organ"]
_INI = "[pytest]\naddopts = --strict-markers -p no:hypothesispytest -p no:benchmark -p no:anyio\n"

# pytester forgets what a run imported, and importing these again for each run is slow.
for _name in (
    "pipeline.one_request",
    "pipeline.repair.wound",
    "report",
    "results.settling",
    "taskfiles",
):
    import_module(f"gigachad.{_name}")
for _name in (
    "pytest_gigachad.activation",
    "pytest_gigachad.session",
    "filelock",
    "gigachad.results.graded",
    "jsonschema",
    "numpy",  # It cannot be imported twice in one process.
    "tabulate",
):
    import_module(_name)


class Project:
    def __init__(self, pytester):
        self.pytester, self.root = pytester, pytester.path
        self.out = self.root / "out"
        self.baseline = self.root / "baselines" / "default" / "words.json"
        self.write("pytest.ini", _INI)
        self.write("model.py", Path(__file__).with_name("scripted_model.py").read_text())
        self.write("test_words.py", TEST)
        self.configure()
        self.tasks(["organ"] * 3)

    def write(self, name, text):
        (self.root / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def configure(self, more="", *swap):
        """`more` continues the table of the suite. `swap` is an old text and a new one."""
        self.write("gigachad.toml", (CONFIG.replace(*swap) if swap else CONFIG) + more)

    def tasks(self, kinds, name="words.jsonl", **columns):
        rows = ({"id": f"T{n:02}", "input": f"{n} {kind}"} for n, kind in enumerate(kinds))
        self.write(name, "".join(json.dumps(row | columns) + "\n" for row in rows))

    def pytest(self, *words, **options):
        return self.pytester.runpytest_inprocess(*words, **options)

    def run(self, *words, **options):
        return self.pytest("-m", "words", "--gigachad-out=out", *words, **options)

    def record(self, *words):
        return self.run("--gigachad-update", *words)

    def spawn(self, *words, env=None, **options):
        """A run in a process group of its own, with both streams in one log."""
        command = [sys.executable, "-m", "pytest", "-m", "words", "--gigachad-out=out", *words]
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | (env or {}),
            start_new_session=True,
            **options,
        ) as process:
            try:
                # Workers hold the pipe too, so this also shows that none outlives the run.
                output, _ = process.communicate(timeout=180)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, 9)
        return pytest.RunResult(process.returncode, output.splitlines(), [], 0)

    def unfinish(self):
        """As if the run had been killed just before it was judged."""
        path = self.out / "trace.jsonl"
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))

    def log(self, name="calls.log"):
        """The lines logged since the last look."""
        path = self.root / name
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return [json.loads(line) for line in lines]

    def calls(self):
        return Counter(map(tuple, self.log()))

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    @property
    def trace(self):
        return read_trace(self.out)

    @property
    def rows(self):
        return [row | {"latency_ms": 0} for row in self.summary["rows"]]

    @property
    def gates(self):
        return {gate["name"]: gate for gate in self.summary["gates"]}

    @property
    def red(self):
        return {name: g["detail"] for name, g in self.gates.items() if g["status"] == "fail"}

    @property
    def findings(self):
        """All that must not depend on how a run was carried out."""
        steps = {
            node.id: (node.output, node.chain, node.conductance_before, node.conductance_after)
            for node in self.trace.nodes.values()
        }
        return [row | {"model": None} for row in self.rows], steps, self.trace.choices, self.gates


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    monkeypatch.setenv("COLUMNS", "200")
    # A module that is rewritten within a second, at the same length, would be read from its cache.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return Project(pytester)


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """Made before pytester starts, which would unload torch and ONNX Runtime for good."""
    from tiny_models import make_model

    import_module("gigachad.backends.cpu.backend")
    import_module("onnx")
    folder = tmp_path_factory.mktemp("tiny")
    make_model(folder)
    return folder


def refusal(result):
    """The one line that a usage error printed."""
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    lines = [*result.outlines, *result.errlines]
    assert not any("Traceback" in line for line in lines)
    [line] = [line for line in lines if line.startswith("ERROR") or ": error: " in line]
    return line
