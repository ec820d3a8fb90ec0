"""A project as 0.1.0 left it. That version wrote the files in format_1/: never edit them."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import gigachad
from gigachad.cli import main

SAMPLES = Path(__file__).parent / "format_1"


@pytest.fixture(autouse=True)
def released(project):
    project.tasks(["organ", "shim", "wound", "fallback"])
    project.baseline.parent.mkdir(parents=True)
    shutil.copy(SAMPLES / "baseline.json", project.baseline)


def test_the_old_baseline_gates_until_it_is_recorded_again(project):
    assert project.run().ret == 0
    project.configure("[repair]\nwound = false")
    assert project.run().ret == 1
    project.configure()
    assert project.record().ret == project.run().ret == 0
    assert '"format": 2' in project.baseline.read_text()


def test_the_new_default_policy_meets_the_upgrade_step(project):
    project.configure("", 'policy = "escalate"\n', "")
    assert project.run().ret == 1
    assert 'add policy = "escalate" to [suites.words]' in project.red["words.pass_rate"]


def test_scorers_cannot_be_held_to_a_baseline_without_answers(project):
    project.write("own.py", "def anything(output): return True")
    project.configure('scorers = ["own:anything"]')
    assert project.run().ret == 1
    assert "holds no answers" in project.red["words.baseline"]


def test_the_old_trace_is_replayed_reported_and_compared(project):
    assert (
        project.run(*(f"--gigachad-{role}=replay:{SAMPLES}" for role in ("model", "fallback"))).ret
        == 0
    )
    for command in (["report", "-o", "old.html"], ["rescore"], ["traffic"], ["compare", "out"]):
        assert main([*command, str(SAMPLES)]) == 0
    assert main(["compare", str(SAMPLES / "summary.json"), "out"]) == 0


def test_the_old_conductance_store_keeps_its_rows(project):
    with closing(
        sqlite3.connect(Path(os.environ["GIGACHAD_STATE"], "conductance.sqlite3"))
    ) as store:
        store.executescript((SAMPLES / "store.sql").read_text())
        before = set(store.execute("SELECT * FROM conductance"))
        assert gigachad.run("2 wound")["ok"]
        assert before < set(store.execute("SELECT * FROM conductance"))
