"""A noisy model is run until its gates can decide, with no option given."""

import json
import runpy
from pathlib import Path

import pytest

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "gate_simulation.py"
NOISY = """
import os, random
def small(request):
    with open("calls.log", "a") as log:
        log.write("[]\\n")
    luck = random.Random(f"{request.seed} {request.messages} {os.environ.get('SALT')}").random()
    return '{"word": "1"}' if luck < float(os.environ["CHANCE"]) else "no"
"""


@pytest.fixture
def chance(project, monkeypatch):
    project.write("model.py", NOISY)
    project.tasks(["organ"] * 30)
    project.configure("", '"escalate"', '"organ_only"')

    def set_chance(value, salt="later"):
        monkeypatch.setenv("CHANCE", str(value))
        monkeypatch.setenv("SALT", salt)

    return set_chance


def runs(project):
    return len(project.log()) / 30


def test_runs_that_agree_are_few(project, chance):
    chance(1)
    assert (project.record().ret, runs(project)) == (0, 3)
    assert (project.run().ret, runs(project)) == (0, 1)
    assert (project.run("--gigachad-runs=4").ret, runs(project)) == (0, 4)


@pytest.mark.parametrize("workers", [0, 2])
def test_an_update_records_enough_and_a_gated_run_draws_what_it_needs(project, chance, workers):
    chance(0.85, "recorded")
    project.record(f"-n{workers}")
    recorded = runs(project)
    assert 15 <= recorded == len(json.loads(project.baseline.read_text())["tasks"]["T00"]["runs"])
    chance(0.85)
    assert project.run(f"-n{workers}").ret == 0
    assert 2 <= runs(project) < recorded
    chance(0.7)
    assert project.run(f"-n{workers}").ret == 1


def test_max_runs_caps_the_calls_and_an_undecided_loss_is_red(project, chance):
    project.edit("gigachad.toml", "[suites", "[gates.words]\nmax_runs = 2\n[suites")
    chance(0.8, "recorded")
    assert (project.record().ret, runs(project)) == (0, 2)
    chance(0.6)
    assert (project.run().ret, runs(project)) == (1, 2)
    assert "raise gates.words.max_runs" in project.red["words.pass_rate"]


def test_an_organ_that_samples_is_noisy_on_a_repeatable_backend(project, chance):
    project.write("model.py", NOISY + "small.repeatable = True")
    project.edit("gigachad.toml", "match =", "temperature = 0.7\nmatch =")
    chance(0.8)
    project.record()
    assert runs(project) > 10
    assert (project.run().ret, runs(project)) == (0, 1)
    for _ in range(5):
        project.edit("gigachad.toml", "the number", "just the number")
        assert project.run().ret == 0


def test_error_rates_through_pytest():
    rows = runpy.run_path(str(BENCHMARK))["measure"]("mixed", "organ_only", 8)
    red = {row["change"]: row["red"] for row in rows}
    assert (red["none"], red["15 points, spread"], red["15 points, whole tasks"]) == (0, 1, 1)
