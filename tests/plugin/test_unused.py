"""A project with no gigachad.toml does not notice the plugin."""

import shutil

import pytest

from projects import refusal

TEST = """
import sys, pytest

@pytest.fixture
def outcome():
    return "mine"

def test_own_fixture(outcome):
    assert outcome == "mine"

def test_imports():
    ours = {name for name in sys.modules if "gigachad" in name}
    assert ours == {"pytest_gigachad", "pytest_gigachad.plugin", "pytest_gigachad.hookspecs"}
    assert not {"numpy", "msgspec", "jsonschema", "tabulate", "httpx"} & set(sys.modules)
"""


@pytest.mark.parametrize("words", [[], ["-n1"], ["-p", "no:xdist", "-p", "no:cacheprovider"]])
def test_nothing_is_printed_written_or_imported(pytester, words):
    pytester.makepyfile(test_mine=TEST)
    result = pytester.runpytest_subprocess("-W", "error", *words)
    result.assert_outcomes(passed=2)
    assert not result.errlines
    assert all(
        line.startswith(("plugins:", "rootdir:")) for line in result.outlines if "gigachad" in line
    )
    written = {path.name for path in pytester.path.iterdir() if "pytest" not in path.name}
    assert written <= {"test_mine.py", "__pycache__", "stdout", "stderr"}


def test_a_users_own_benchmark_folder_stays(pytester, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # It turns pytest-benchmark off.
    pytester.makepyfile("def test(benchmark): benchmark.pedantic(int)")
    assert pytester.runpytest_subprocess("--benchmark-save=mine").ret == 0
    [saved] = (pytester.path / ".benchmarks").rglob("*_mine.json")
    shutil.rmtree(saved.parent)
    assert pytester.runpytest_subprocess().ret == 0
    assert (pytester.path / ".benchmarks").is_dir()


def test_an_option_says_what_is_missing(pytester):
    assert "gigachad init" in refusal(pytester.runpytest_inprocess("--gigachad-runs=2"))


def test_a_project_that_does_use_it_keeps_its_own_outcome_fixture(project):
    project.write("test_mine.py", TEST)
    project.pytest("-k", "own_fixture").assert_outcomes(passed=1)
