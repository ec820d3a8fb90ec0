from pathlib import Path

import pytest
from msgspec.structs import replace

from gigachad.config import load_config
from gigachad.core.records import Check
from gigachad.core.task import Task
from gigachad.core.verdict import PASS
from gigachad.pipeline.suites import load_suite
from gigachad.tasks.tasks import load_tasks
from stored_runs import BROKEN, WRONG, Run, declare, project

A, B, C, D = (Task(f"sum {name}", name, "sums") for name in "abcd")


@pytest.fixture
def gigachad(tmp_path, monkeypatch, capsys):
    return project(tmp_path, monkeypatch, capsys)


def solve(folder, tasks):
    with Run(folder, tasks) as run:
        for task in tasks:
            run.answered(task)


def frozen(gigachad, *words):
    assert gigachad("anchor", *words, "--out", "anchor.jsonl").status == 0
    return [task.id for task in load_tasks("anchor.jsonl")]


def test_only_the_organs_own_passes_in_every_run_count(gigachad):
    with Run("run", [A, B, C, D], runs=2) as run:
        for task in (A, B, C, D):
            run.answered(task)
        run.answered(A, run=1)
        run.repaired(B, run=1)
        run.answered(C, WRONG, ok=False, verdict=PASS, run=1)
        # D's second result never arrived.
    assert frozen(gigachad, "run") == ["a"]


def test_every_trace_must_agree_on_the_same_task(gigachad):
    solve("first", [A, B, C, D])
    changed = replace(C, expected={"total": 5})
    with Run("second", [A, B, changed]) as run:
        run.answered(A)
        run.answered(B, BROKEN, ok=False)
        run.answered(changed)
    assert frozen(gigachad, "first", "second") == ["a"]


def test_a_failed_assert_keeps_a_task_out(gigachad):
    with Run("run", [A, B]) as run:
        run.answered(A)
        run.answered(B)
        run.writer.write(Check(suite="main", task="a", run=0, failure="assert"))
    assert frozen(gigachad, "run") == ["b"]


def test_the_printed_lines_declare_the_same_tasks(gigachad):
    keyed = Task("naïve\u2028sum", "007", "sums", expected={"total": 5}, extra={"note": "x"})
    code = Task("def f():", "f", "sums", entry_point="f", tests="assert f()\n")
    solve("run", [keyed, code])
    declare('[suites.anchor]\ntasks = "other.jsonl"\n')
    declare(gigachad("anchor", "run", "--out", 'tasks/my "best".jsonl').out)
    config = load_config()
    suite = config.suites["anchor_2"]
    assert (suite.must_pass, suite.policy) == (True, "organ_only")
    assert "pytest -m anchor_2 --gigachad-update" in (config.root / "gigachad.toml").read_text()
    assert load_suite(config, "anchor_2") == [keyed, code]


def test_suite_and_count(gigachad):
    with Run("run", [A]) as run:
        run.answered(A)
        run.plan("other", [B, C, D])
        for task in (B, C, D):
            run.answered(task)
    assert frozen(gigachad, "run", "--suite", "other", "--count", 2) == ["b", "c"]


def test_suites_that_share_a_task_or_an_id(gigachad):
    with Run("run", [A, B]) as run:
        run.answered(A)
        run.answered(B)
        run.plan("other", [B, namesake := replace(C, id="a")])
        run.answered(B)
        run.answered(namesake)
    assert frozen(gigachad, "run") == ["a", "b", f"a-{C.content}"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--count", "3"], "solved 2 of 2 tasks in every run of 1 trace, and the anchor needs 3"),
        (["--count", "0"], "at least 1"),
        (["--suite", "mian"], "did you mean 'main'"),
        (["gigachad.toml"], "gigachad.toml:2: not valid JSON"),
    ],
)
def test_a_refusal_writes_nothing(gigachad, words, cause):
    solve("run", [A, B])
    ran = gigachad("anchor", "run", *words, "--out", "anchor.jsonl")
    assert ran.status == 2
    assert cause in ran.err
    assert not Path("anchor.jsonl").exists()


def test_nothing_is_overwritten(gigachad):
    solve("run", [A])
    Path("anchor.jsonl").write_text("mine")
    assert "it exists" in gigachad("anchor", "run", "--out", "anchor.jsonl").err
    assert Path("anchor.jsonl").read_text() == "mine"
