"""`multiple_choice` as a suite like any other, on a tiny model."""

import json
import shutil

import pytest

from gigachad import Model, complete, load_config, load_suite
from gigachad.backends.registry import open_backend
from gigachad.cli import main
from projects import refusal

CHOICES = ["ox", "a long-horned goat", "hen", "the old mule"]
CONFIG = """
[profiles.default]
model = "cpu:{folder}"

[suites.words]
tasks = "words.jsonl"
route = "multiple_choice"
slices = ["half"]
"""


@pytest.fixture
def picks(tiny_checkpoint, project):
    """Each task's likelihoods, from the backend alone. Two keys in three are its pick."""

    def write(keys):
        rows = (
            {"id": f"T{n}", "input": f"Beast {n}?", "choices": CHOICES, "expected": key}
            | {"half": n % 2}
            for n, key in enumerate(keys)
        )
        project.write("words.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    project.write("gigachad.toml", CONFIG.format(folder=tiny_checkpoint))
    write([0] * 6)
    config = load_config(project.root)
    requests = list(map(config.route("multiple_choice").request, load_suite(config, "words")))
    backend = open_backend(Model(f"cpu:{tiny_checkpoint}"))
    found = [each.likelihoods for each in complete(backend, requests)]
    write([(each.index(max(each)) + (n % 3 == 0)) % 4 for n, each in enumerate(found)])
    return found


def test_results_metrics_and_the_report(project, picks):
    assert project.record().ret == 0
    rows, metrics = project.summary["rows"], project.summary["suites"]["words"]["metrics"]
    tasks = project.trace.plans["words"].tasks
    for row, task, found in zip(rows, tasks, picks, strict=True):
        by_length = [value / len(text) for value, text in zip(found, CHOICES, strict=True)]
        assert row["likelihoods"] == pytest.approx(found, abs=1e-5)
        assert row["final"] == CHOICES[found.index(max(found))]
        is_right = CHOICES[by_length.index(max(by_length))] == task.expected
        assert row["scores"]["accuracy_norm"] == is_right
    assert metrics["accuracy"]["value"] == pytest.approx(4 / 6) != metrics["accuracy_norm"]["value"]
    assert metrics["accuracy.half=1"]["tasks"] == 3
    assert main(["report", "out"]) == 0
    assert f"{picks[0][1]:.3f}  a long-horned goat" in (project.out / "report.html").read_text()


def test_a_resumed_a_replayed_and_a_spread_run_find_the_same(project, picks, tmp_path):
    project.record()
    assert project.run().ret == 0
    findings, path = project.findings, project.out / "trace.jsonl"
    project.write("old.jsonl", whole := path.read_text())
    path.write_text(whole[: whole.rindex('{"kind":"result"') - 9])
    project.run("--gigachad-resume").stdout.fnmatch_lines(["*5 completions*"])
    assert project.findings == findings
    project.run("--gigachad-model=replay:old.jsonl")
    assert project.findings[0] == findings[0]
    # A worker with a folder and a cache of its own stands for another machine, which it lends.
    machine = shutil.copytree(project.root, tmp_path / "machine")
    worker = f"--tx=popen//chdir={machine}//env:GIGACHAD_CACHE={machine}/cache"
    assert project.spawn("--dist=load", worker).ret == 0
    assert (machine / "cache/models").is_dir()
    assert project.findings == findings


def test_stored_likelihoods_are_scored_again(project, picks, capsys):
    project.record()
    right = sum(row["scores"]["accuracy_norm"] for row in project.rows)
    project.edit("gigachad.toml", "slices", 'scorers = ["accuracy_norm"]\nslices')
    capsys.readouterr()
    main(["rescore", "out"])
    assert ["66.7", f"{100 * right / 6:.1f}"] == capsys.readouterr().out.split("\n")[2].split()[4:6]
    project.run().stdout.fnmatch_lines([f"*pass {right:.0f} of its answers, not 4*"])


def test_another_form_is_a_change_that_is_named(project, picks):
    project.record()
    project.edit("gigachad.toml", "[suites", "[organs.multiple_choice]\nchoose = 'letter'\n[suites")
    project.run()
    assert "multiple_choice.prompt" in project.summary["comparisons"]["words"]["changed"]
    assert all(row["final"] in CHOICES for row in project.rows)
    assert all(row["scores"]["accuracy_norm"] == row["ok"] for row in project.rows)


def test_a_backend_without_likelihoods_is_refused_before_any_work(project, picks):
    result = project.run("--gigachad-model=python:model:small")
    assert "the python backend gives none" in refusal(result)
    assert (project.log(), project.out.exists()) == ([], False)


def test_one_question_from_the_command_line(project, picks, capsys):
    words = ["run", "--task=multiple_choice", "--input=Beast 0?"]
    assert main([*words, *(f"--choice={choice}" for choice in CHOICES)]) == 0
    envelope = json.loads(capsys.readouterr().out)
    assert envelope["final"] == CHOICES[picks[0].index(max(picks[0]))]
    assert envelope["dag"][0]["likelihoods"] == pytest.approx(picks[0], abs=1e-5)
    assert main(words) == 2
    assert "--choice" in capsys.readouterr().err
