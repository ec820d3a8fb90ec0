"""The command that a red gate prints must mend it, and touch no other baseline."""

import shlex

import pytest

from projects import TEST


def follow(project, gate):
    command = project.red[gate].rpartition("record one with: pytest ")[2]
    assert project.pytest(*shlex.split(command)).ret == 0


@pytest.mark.parametrize("repeatable", [True, False])
@pytest.mark.parametrize("tasks", [9, 11])
@pytest.mark.parametrize(
    "selection", [[], ["-k", "T01 or T10"], ["--gigachad-where=id=T01", "--gigachad-where=id=T10"]]
)
def test_after_tasks_are_added_or_removed(project, repeatable, tasks, selection):
    project.edit("model.py", "large.repeatable = True", f"large.repeatable = {repeatable}")
    project.tasks(["organ"] * 10)
    project.record("--gigachad-runs=4")
    project.tasks(["organ"] * tasks)
    assert project.run(*selection).ret == 1
    follow(project, "words.tasks")
    assert project.run().ret == 0


def test_another_suites_loss_is_not_accepted_on_the_way(project):
    project.configure('[suites.other]\ntasks = "words.jsonl"\nroute = "echo"')
    project.write("test_other.py", TEST.replace("words", "other"))
    project.record()
    before = project.baseline.read_text()
    project.edit("gigachad.toml", "Reply", "Mumble")
    project.run("-m", "words or other")
    follow(project, "other.baseline")
    assert project.baseline.read_text() == before


@pytest.mark.parametrize(
    ("option", "limit"),
    [("--gigachad-tasks=words=few.jsonl", 0), ("--gigachad-seed=1", 0), ("-q", 1)],
)
def test_a_baseline_with_a_merge_conflict_is_guarded_like_any_other(project, option, limit):
    project.tasks(["organ", "never"])
    project.tasks(["organ"], "few.jsonl")
    project.record()
    project.baseline.write_text(damaged := "<<<<<<< HEAD\n" + project.baseline.read_text())
    project.configure(f"[gates.words]\npass_floor = {limit}")
    assert project.record(option).ret == 1
    assert project.baseline.read_text() == damaged
