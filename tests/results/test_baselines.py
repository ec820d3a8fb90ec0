import errno
import json
import os

import pytest

from scripted_traces import gate, red


def outcomes(project):
    tasks = json.loads(project.path.read_text(encoding="utf-8"))["tasks"]
    return {name: task["outcome"] for name, task in tasks.items()}


def test_no_baseline_is_red_and_gives_the_command(project):
    run = project.run("ooo")
    assert red(run) == ["ariz.baseline"]
    assert gate(run, "ariz.baseline").detail.endswith("with: pytest -m ariz --gigachad-update")
    assert not project.path.exists()


def test_a_flip_changes_one_line_and_jitter_changes_none(project):
    project.record({"b": "oo", "a": "oo", "задача\ud800": "oo"})
    before = project.path.read_text(encoding="utf-8")
    project.record({"задача\ud800": "oo", "a": "oo", "b": "oo"}, every={"latency_ms": 520.0})
    assert project.path.read_text(encoding="utf-8") == before
    project.record({"b": "o.", "a": "oo", "задача\ud800": "oo"})
    after = project.path.read_text(encoding="utf-8")
    (line,) = set(after.splitlines()) - set(before.splitlines())
    assert line.startswith('    "b": ')
    assert list(outcomes(project)) == ["a", "b", "задача\ud800"]
    assert red(project.run({"b": "o.", "a": "oo", "задача\ud800": "oo"})) == []


@pytest.mark.parametrize("model", ["replay:/private/run", "openai:small@http://private.test/v1"])
def test_a_baseline_holds_no_address(project, model):
    project.record("oo", model=model)
    assert "private" not in project.path.read_text()


def test_an_update_accepts_a_loss_but_shows_it(project):
    project.record("oooo")
    run = project.record("..o")
    assert red(run) == []
    assert "lost: T00, T01" in gate(run, "ariz.pass_rate").detail
    assert "vanished: T03" in gate(run, "ariz.tasks").detail
    assert red(project.run("..o")) == []


def test_a_partial_update_merges_and_cannot_drop_a_task(project):
    project.record("oo.")
    assert red(project.record("._", parts={"tasks": "fewer"})) == []
    assert outcomes(project) == {"T00": ["miss"], "T01": ["organ"], "T02": ["miss"]}


def test_a_shorter_partial_update_keeps_other_runs_only_while_they_are_credible(project):
    project.record([".w", ".w", ".w"], policy="pick")
    project.record([".", "o", "_"], policy="pick")
    assert outcomes(project) == {
        "T00": ["miss", "wound"],
        "T01": ["organ"],
        "T02": ["miss", "wound"],
    }
    assert red(project.run([".w", "oo", ".w"], policy="pick")) == []


def test_fewer_runs_replace_a_baseline_only_in_a_folder_that_was_named(project):
    project.record(["ooooo"] * 2)
    assert "needs --gigachad-runs=5" in gate(project.record("oo"), "ariz.update").detail
    assert "in place of 10 results" in gate(project.record("oo", given=True), "ariz.update").detail


@pytest.mark.parametrize(
    ("scripts", "options", "cause"),
    [
        ("oE", {}, "errors and missing results are never recorded"),
        ("o?", {}, "errors and missing results are never recorded"),
        ("oo", {"overridden": True}, "--gigachad-baselines=DIR"),
        ("o_", {"parts": {"ariz.prompt": "new"}}, "mix fingerprints (ariz.prompt)"),
        ("o_", {"seed": 1}, "the seed is from --gigachad-seed"),
        ("o_", {"fallback": False}, "mix fingerprints (fallback (on -> off))"),
        ("o_", {"fingerprint": {"instruction_set": "neon"}}, "mix fingerprints (instruction_set"),
    ],
)
def test_a_refused_update_is_red_and_leaves_the_file_alone(project, scripts, options, cause):
    project.record("..")
    before = project.path.read_bytes()
    run = project.record(scripts, **options)
    assert "ariz.update" in red(run)
    assert cause in gate(run, "ariz.update").detail
    assert project.path.read_bytes() == before


def test_other_models_are_recorded_in_a_folder_that_was_named(project):
    assert red(project.record("oo", overridden=True, given=True)) == []
    assert project.path.exists()


def test_a_full_disk_leaves_the_old_baseline_whole(project, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    project.record("oo")
    before = project.path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in gate(project.record(".."), "ariz.update").detail
    assert [path.read_bytes() for path in project.path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "ariz.json:1: not valid JSON"),
        (lambda text: text.replace("{\n", "{\n<<<<<<< HEAD\n", 1), "ariz.json:2: not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[]", "not a gigachad baseline"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "upgrade pytest-gigachad"),
        (lambda text: text.replace('"runs": [0]', '"runs": [0, 1]'), "one entry for each"),
        (lambda text: text.replace('"runs": [0]', '"runs": []'), "length >= 1"),
        (lambda text: text.replace(": 0.5", ": NaN"), "seconds_per_case"),
        (lambda text: text.replace('"T01"', '"T00"'), "'T00' appears twice"),
    ],
)
def test_a_damaged_baseline_is_a_failed_gate_that_a_full_update_mends(project, damage, cause):
    project.record("oo")
    project.path.write_text(damage(project.path.read_text()))
    run = project.run("oo", must_pass=True)
    assert red(run) == ["ariz.baseline"]
    assert cause in gate(run, "ariz.baseline").detail
    assert "ariz.update" in red(project.record("o_"))
    assert red(project.record("oo")) == red(project.run("oo")) == []
