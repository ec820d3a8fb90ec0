"""suites/test_physarum.py, run as a user would run it."""

import json
import sys
from pathlib import Path

import pytest

import physarum_reference as reference
from gigachad_kernels import prune
from gigachad_kernels.checks import gaussian

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """pytester forgets what a run imports, and what Numba brings in cannot be imported twice."""
    prune(gaussian(8, 8), device="cpu")


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    (pytester.path / "gigachad.toml").touch()
    pytester.makepyfile(test_physarum=(ROOT / "suites" / "test_physarum.py").read_text())
    return lambda *words: pytester.runpytest("-m", "physarum", "-rs", *words)


def test_a_missing_baseline_fails_with_the_command_that_records_it(run, pytester):
    result = run("--gigachad-baselines=mine")
    result.assert_outcomes(passed=2, failed=1, skipped=3)
    result.stdout.fnmatch_lines(
        ["*pytest -m physarum --gigachad-update --gigachad-baselines=mine", "*'cuda' is not avail*"]
    )
    run("--gigachad-baselines=mine", "--gigachad-update").assert_outcomes(passed=3, skipped=3)
    assert [path.name for path in (pytester.path / "mine/physarum").iterdir()] == ["cpu.json"]
    run("--gigachad-baselines=mine").assert_outcomes(passed=3, skipped=3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("310", "311", "differs"), ('"format": 1', '"format": 2', "format 1"), ("}", "", "replace")],
)
def test_another_baseline_fails(run, pytester, old, new, message):
    path = pytester.path / "baselines/physarum/cpu.json"
    path.parent.mkdir(parents=True)
    path.write_text((ROOT / "baselines/physarum/cpu.json").read_text().replace(old, new))
    result = run()
    result.assert_outcomes(passed=2, failed=1, skipped=3)
    result.stdout.fnmatch_lines([f"*{message}*--gigachad-update*"])


def test_the_committed_baseline_is_the_references_count():
    stored = json.loads((ROOT / "baselines/physarum/cpu.json").read_text())
    assert stored["cases"]["edge_tiles"]["killed"] == reference.killed(gaussian(300, 530)).sum()
