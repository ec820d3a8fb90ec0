"""Each way of getting worse turns a green run red, and is named."""

import pytest

KINDS = ["organ"] * 12 + ["wound"] * 4 + ["never"]


@pytest.fixture(autouse=True)
def green(project):
    project.tasks(KINDS)
    assert project.record().ret == 0


def red(project, gate, *words):
    result = project.run(*words)
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"FAILED gates::{gate}*"])
    return project.red[gate]


def test_an_unchanged_project_stays_green(project):
    assert project.run().ret == 0
    assert project.gates["words.pass_rate"]["status"] == "pass"


def test_a_worse_prompt(project):
    project.configure("", "Reply with", "Mumble")
    detail = red(project, "words.organ_pass_rate")
    assert "echo.prompt" in detail
    assert "T01" in detail


def test_a_smaller_model(project):
    assert "smaller" in red(
        project, "words.organ_pass_rate", "--gigachad-model=python:model:smaller"
    )


def test_a_disabled_wound(project):
    project.configure("[repair]\nwound = false")
    assert "disabled" in red(project, "words.repair_rate")


def test_a_deleted_hard_task(project):
    project.tasks(KINDS[:-1])
    assert "T16" in red(project, "words.tasks")


def test_a_backend_that_dies_halfway(project, monkeypatch):
    monkeypatch.setenv("BROKEN_FROM", "9")
    assert "the model went away" in red(project, "words.errors")
    assert [row["code"] for row in project.rows] == ["ok"] * 8 + ["error"] * 9


def test_no_baseline_gives_the_command(project):
    detail = red(project, "words.baseline", "--gigachad-baselines=elsewhere")
    assert "--gigachad-baselines=elsewhere --gigachad-out=out --gigachad-update" in detail
