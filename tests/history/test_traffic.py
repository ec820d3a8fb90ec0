from pathlib import Path

import pytest

from gigachad.core.task import Task
from stored_runs import BROKEN, Run, project, write_rows

ONE, TWO = Task("2 + 3", "one", "sums"), Task("1 + 4", "two", "sums")


@pytest.fixture
def gigachad(tmp_path, monkeypatch, capsys):
    return project(tmp_path, monkeypatch, capsys)


def test_every_trace_under_the_folder_is_counted(gigachad):
    with Run("runs/a", [ONE, TWO], runs=2) as run:
        run.answered(ONE)
        run.answered(ONE, run=1, reused=True)
        run.repaired(TWO)
    with Run("runs/deeper/b", [TWO]) as run:
        run.repaired(TWO, by="fallback")
    run.path.rename("runs/deeper/b/trace.jsonl.1")
    write_rows("runs/tasks.jsonl", [{"input": "not a trace"}])
    ran = gigachad("traffic", "runs")
    assert ran.status == 0
    assert ran.row("sums") == ["4", "100.0", "2", "2", "0", "3", "30", "2027-01-02"]
    assert ran.row("wound")[:7] == ["1", "25.0", "1", "1", "0", "1", "10"]
    assert ran.row("(fallback)")[:4] == ["1", "25.0", "1", "1"]
    assert "4 requests in 2 traces: 2 resolved by the organ" in ran.out
    assert "Never fired: ariz." in ran.out


def test_a_recorded_answer_is_not_a_firing(gigachad):
    recorded = Task("2 + 3", "old", "sums", output=BROKEN)
    with Run("run", [recorded]) as run:
        run.repaired(recorded)
    assert "Never fired: ariz, sums." in gigachad("traffic", "run").out


def test_the_default_is_the_state_folder(gigachad, monkeypatch, tmp_path):
    monkeypatch.setenv("GIGACHAD_STATE", str(tmp_path / "state"))
    assert "has left no trace yet" in gigachad("traffic").err
    with Run("state/traces", [ONE], suite="run") as run:
        run.answered(ONE)
    assert gigachad("traffic").row("sums")[0] == "1"


def test_a_damaged_trace_is_named_and_the_rest_are_counted(gigachad):
    for folder in ("runs/a", "runs/b"):
        with Run(folder, [ONE]) as run:
            run.answered(ONE)
    run.path.write_text(run.path.read_text() + "nonsense\n")
    ran = gigachad("traffic", "runs")
    assert (ran.status, ran.row("sums")[0]) == (2, "1")
    assert "trace.jsonl:5: not valid JSON" in ran.err


def test_a_trace_with_no_steps(gigachad):
    with Run("run", [ONE]):
        pass
    assert (
        "0 requests in 1 trace.\nNever fired: ariz, sums, wound." in gigachad("traffic", "run").out
    )


def test_a_folder_with_no_trace_is_an_error(gigachad):
    Path("empty").mkdir()
    ran = gigachad("traffic", "empty")
    assert ran.status == 2
    assert "no trace" in ran.err
