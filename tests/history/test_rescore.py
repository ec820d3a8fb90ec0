from pathlib import Path

import pytest

from gigachad.core.task import Task
from gigachad.core.verdict import PASS, Verdict
from gigachad.pipeline import judging
from stored_runs import BROKEN, GOOD, REJECTED, WRONG, Run, project, write_rows

ONE, TWO = Task("2 + 3", "one", "sums"), Task("1 + 4", "two", "sums")
KEYED = Task("0 + 5", "keyed", "sums", expected={"total": 5})
ROW = {"route": "sums", "input": "2 + 3", "output": GOOD, "ok": True}


@pytest.fixture
def gigachad(tmp_path, monkeypatch, capsys):
    return project(tmp_path, monkeypatch, capsys)


def test_a_lenient_verdict_is_overturned(gigachad):
    with Run("run", [ONE, TWO]) as run:
        run.answered(ONE)
        run.answered(TWO, BROKEN, ok=True)
    ran = gigachad("rescore", "run")
    assert ran.status == 0
    assert ran.row("sums", "first") == ["2", "2", "100.0", "50.0", "-50.0"]
    assert ran.row("main", "two")[:3] == ["sums", "first", "invalid_json"]
    assert "now fail: 1 (1 invalid_json)" in ran.out


def test_repeats_of_one_task_do_not_raise_the_rate(gigachad):
    with Run("run", [ONE, TWO], runs=9) as run:
        for index in range(9):
            run.answered(ONE, run=index)
        run.answered(TWO, BROKEN, ok=False)
    assert gigachad("rescore", "run").row("sums", "final") == ["2", "10", "50.0", "50.0", "+0.0"]


def test_each_verdict_is_compared_with_its_like(gigachad):
    """A well-formed wrong answer passed without the key and failed with it. Neither changed."""
    with Run("run", [KEYED], runs=2) as run:
        run.answered(KEYED, WRONG, ok=False, verdict=PASS)
        run.repaired(KEYED, fixed=WRONG, ok=False, run=1)
    ran = gigachad("rescore", "run")
    assert ran.row("sums", "first")[2:] == ["0.0", "0.0", "+0.0"]
    assert ran.row("sums", "wound")[2:] == ["100.0", "100.0", "+0.0"]
    assert ran.row("sums", "final")[2:] == ["0.0", "0.0", "+0.0"]
    assert "No verdict changed" in ran.out


def test_an_answer_that_was_cut_off_still_fails(gigachad):
    with Run("run", [ONE]) as run:
        run.answered(ONE, GOOD, ok=False, finish_reason="length")
    assert "No verdict changed" in gigachad("rescore", "run").out


def test_a_repair_that_was_cut_off_still_fails(gigachad):
    with Run("run", [ONE]) as run:
        run.step(ONE, "organ", BROKEN, REJECTED)
        run.step(ONE, "wound", GOOD, Verdict(False, "truncated", "it ran on"))
        run.result(ONE, BROKEN, False)
    assert gigachad("rescore", "run").row("sums", "wound")[2:] == ["0.0", "0.0", "+0.0"]


def test_a_runs_folder_means_its_latest_trace(gigachad):
    with Run("run", [TWO]) as run:
        run.answered(TWO, BROKEN, ok=False)
    run.path.rename("run/trace.jsonl.1")
    with Run("run", [ONE]) as run:
        run.answered(ONE)
    assert gigachad("rescore", "run").row("sums", "first")[:3] == ["1", "1", "100.0"]


def test_errors_stay_in_the_denominator(gigachad):
    with Run("run", [ONE, TWO]) as run:
        run.answered(ONE)
        run.step(TWO, "organ", GOOD, PASS)
        run.result(TWO, GOOD, False, organ_code="error", error="the sandbox broke")
    ran = gigachad("rescore", "run")
    for answer in ("first", "final"):
        assert ran.row("sums", answer) == ["2", "2", "50.0", "50.0", "+0.0"]


def test_recorded_failures_are_not_the_organs_rate(gigachad):
    recorded = Task("4 + 1", "old", "sums", output=BROKEN)
    with Run("run", [ONE, recorded]) as run:
        run.answered(ONE)
        run.repaired(recorded)
    ran = gigachad("rescore", "run")
    assert ran.row("sums", "first")[:3] == ["1", "1", "100.0"]
    assert ran.row("sums", "recorded")[:3] == ["1", "1", "0.0"]


def test_what_cannot_be_judged_is_named(gigachad):
    chat = Task("hello", "hi", "retired")
    with Run("run", [ONE, TWO, chat]) as run:
        run.answered(ONE)
        run.answered(chat, "hello")
        run.step(TWO, "organ", BROKEN, REJECTED)
    ran = gigachad("rescore", run.path)
    assert ran.row("sums", "first")[0] == "1"
    assert "1 case: the route 'retired' has no verifier" in ran.err
    assert "1 case: the run was stopped" in ran.err


def test_an_identical_output_is_judged_once(gigachad, monkeypatch):
    judged = []
    monkeypatch.setattr(judging, "check", lambda *asked: judged.append(asked[1]) or PASS)
    with Run("run", [ONE], runs=5) as run:
        for index in range(5):
            run.answered(ONE, run=index)
    gigachad("rescore", "run")
    assert judged == [GOOD]


def test_rows_from_another_harness(gigachad):
    rows = [
        ROW,
        ROW | {"output": {"total": 5}, "ok": 1},
        ROW | {"input": "b", "output": None},
        ROW | {"input": "c", "output": WRONG, "expected": {"total": 5}},
        ROW | {"input": "d", "finish_reason": "length"},
        ROW | {"input": "e", "ok": "FAIL"},
    ]
    ran = gigachad("rescore", write_rows("old.jsonl", rows))
    assert ran.row("sums", "stored") == ["5", "6", "80.0", "40.0", "-40.0"]
    assert "now pass: 1" in ran.out
    assert ran.row("line", "5")[2] == "truncated"


def test_an_empty_cell_is_an_empty_answer(gigachad):
    Path("old.csv").write_text(
        'Route;Input;Output;OK\nsums;a;;TRUE\nsums;b;"{""total"": 5}";TRUE\n'
    )
    assert gigachad("rescore", "old.csv").row("sums", "stored")[2:] == ["100.0", "50.0", "-50.0"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW | {"route": "sum"}, "did you mean 'sums'"),
        (ROW | {"ok": 0.5}, "`ok` must be true or false"),
        (ROW | {"ok": None}, "`ok` must be true or false"),
        (ROW | {"input": None}, "`input` is empty"),
        (ROW | {"tests": 3}, "tests"),
        ({"route": "sums", "input": "a", "ok": True}, "`output` is missing"),
    ],
)
def test_a_bad_row_is_named(gigachad, row, cause):
    ran = gigachad("rescore", write_rows("old.jsonl", [ROW, row]))
    assert ran.status == 2
    assert "old.jsonl:2: " in ran.err
    assert cause in ran.err


def test_a_missing_file_is_named(gigachad):
    assert gigachad("rescore", "gone") == (2, "", "gigachad: gone: No such file or directory\n")


def test_a_task_id_cannot_drive_the_terminal(gigachad):
    task = Task("a", "\x1b[2J\n007", "sums")
    with Run("run", [task]) as run:
        run.answered(task, BROKEN, ok=True)
    assert "main \\x1b[2J 007" in gigachad("rescore", "run").out
