"""A baseline from another processor, on a backend whose rounding flips a third of the tasks."""

import pytest

BACKEND = """
import os, gigachad

class Chip(gigachad.Backend):
    repeatable = True

    def fingerprint(self):
        weights = os.environ["WEIGHTS"] if self.model.target == "moving" else self.model.target
        return {"weights": weights, "instruction_set": os.environ["CHIP"]}

    def answer(self, request):
        with open("calls.log", "a") as log:
            log.write("[]\\n")
        number, prompt = int(request.task.split()[0]), request.messages[0]["content"]
        lucky = {"laptop": range(10, 17), "runner": range(17, 20), "broken": ()}[os.environ["CHIP"]]
        sound = range(prompt.count("Mumble") + 2 * (self.model.target == "worse"), 10)
        right = os.environ["CHIP"] != "broken" and (number in lucky or number in sound)
        right = right or self.model.target == "big"
        return gigachad.Completion('{"word": "1"}' if right else "no")
"""


@pytest.fixture(autouse=True)
def recorded_on_a_laptop(project, monkeypatch):
    project.write("chip.py", BACKEND)
    (project.root / "chip-1.dist-info").mkdir()
    project.write("chip-1.dist-info/METADATA", "Name: chip\nVersion: 1\n")
    project.write("chip-1.dist-info/entry_points.txt", "[gigachad.backends]\nchip = chip:Chip\n")
    project.pytester.syspathinsert()
    project.tasks(["organ"] * 30)
    project.configure("", "python:model:small", "chip:moving")
    project.edit("gigachad.toml", '"escalate"', '"organ_only"')
    monkeypatch.setenv("WEIGHTS", "first")
    monkeypatch.setenv("CHIP", "laptop")
    assert project.record().ret == 0
    monkeypatch.setenv("CHIP", "runner")
    project.log()


def test_an_unchanged_project_is_green_at_no_further_cost(project):
    assert project.run().ret == 0
    assert len(project.log()) == 30


@pytest.mark.parametrize(("prompt", "status"), [("Answer", 0), ("Mumble", 0), ("Mumble Mumble", 1)])
def test_a_changed_prompt_is_held_to_the_usual_margin(project, prompt, status):
    project.edit("gigachad.toml", "Reply", prompt)
    assert project.run().ret == status
    assert "run again here" in project.gates["words.baseline"]["detail"]


def test_so_is_another_model(project):
    assert project.run("--gigachad-model=chip:better").ret == 0
    assert project.run("--gigachad-model=chip:worse").ret == 1
    assert "43.3% -> 36.7%" in project.red["words.pass_rate"]


def test_where_the_old_weights_are_gone_a_loss_is_red(project, monkeypatch):
    monkeypatch.setenv("WEIGHTS", "retrained")
    assert project.run().ret == 1
    assert "no longer as they were: model.weights" in project.gates["words.baseline"]["detail"]


def test_a_steering_check_whose_import_has_changed_is_not_its_own_reference(project, monkeypatch):
    project.write("rule.py", "STRICT = True")
    project.write("own.py", "import rule\ndef check(text): return text != 'no' or not rule.STRICT")
    project.tasks(["organ"] * 20, expected={"word": "1"})
    project.configure("[repair]\nwound = false", "schema =", 'verifier = "own:check"\n#')
    project.edit("gigachad.toml", "python:model:small", "chip:moving")
    project.edit("gigachad.toml", "python:model:large", "chip:big")
    monkeypatch.setenv("CHIP", "laptop")
    assert project.record().ret == 0
    monkeypatch.setenv("CHIP", "runner")
    assert project.run().ret == 0
    project.write("rule.py", "STRICT = False")
    assert project.run().ret == 1
    assert "100.0% -> 65.0%" in project.red["words.pass_rate"]


def test_the_baselines_side_is_given_the_runs_that_were_drawn(project, monkeypatch):
    project.edit("gigachad.toml", '"organ_only"', '"pick"\nfallback = false')
    monkeypatch.setenv("CHIP", "laptop")
    project.record("--gigachad-runs=3")
    monkeypatch.setenv("CHIP", "runner")
    project.edit("gigachad.toml", "Reply", "Answer")
    assert project.run().ret == 0
    assert "x 3 runs" in project.gates["words.pass_rate"]["detail"]


def test_a_processor_on_which_the_engine_is_broken_is_red(project, monkeypatch):
    monkeypatch.setenv("CHIP", "broken")
    assert project.run().ret == 1
    assert "far lower" in project.red["words.baseline"]
