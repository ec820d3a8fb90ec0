import json
from pathlib import Path

import pytest

from gigachad import load_config
from gigachad.core.records import Check
from gigachad.core.task import Task
from gigachad.core.verdict import PASS
from gigachad.pipeline.suites import load_suite
from stored_runs import BROKEN, GOOD, REJECTED, WRONG, Run, declare, project, write_rows

APPLES = Task("A crate holds two apples and a basket holds three more. How many?", "a", "sums")
TRAINS = Task("One train waits at the platform while four stand in the yard.", "t", "sums")
NEAR = Task("a crate holds two apples, and a bucket holds three more - how many", "n", "sums")


@pytest.fixture
def gigachad(tmp_path, monkeypatch, capsys):
    return project(tmp_path, monkeypatch, capsys)


def rows(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


def repair(*tasks, **plan):
    with Run("run", tasks, **{"scored": False} | plan) as run:
        for task in tasks:
            run.repaired(task)


def test_a_row_is_a_chat_that_ends_in_the_fix(gigachad):
    repair(APPLES)
    [row] = rows(gigachad("pairs", "run"))
    system, user, assistant = row["messages"]
    assert system == {"role": "system", "content": "Add."}
    assert all(text in user["content"] for text in (APPLES.input, BROKEN, REJECTED.reason))
    assert assistant == {"role": "assistant", "content": GOOD}
    assert (row["broken"], row["reason"], row["fixed"]) == (BROKEN, REJECTED.reason, GOOD)
    assert not row.keys() & {"prompt", "completion", "chosen", "rejected", "label", "text"}


@pytest.mark.parametrize(
    ("form", "answers"),
    [("answer", {"completion": GOOD}), ("preference", {"chosen": GOOD, "rejected": BROKEN})],
)
def test_other_formats_keep_the_organs_prompt(gigachad, form, answers):
    repair(APPLES)
    [row] = rows(gigachad("pairs", "run", "--format", form))
    assert row["prompt"][-1] == {"role": "user", "content": APPLES.input}
    assert "messages" not in row
    for key, text in answers.items():
        assert row[key] == [{"role": "assistant", "content": text}]


def test_one_failure_gives_one_row(gigachad):
    with Run("run", [APPLES], runs=3, scored=False) as run:
        run.repaired(APPLES)
        run.repaired(APPLES, fixed='{"total":5}', by="fallback", run=1)
        run.repaired(APPLES, broken="five", by="shim", run=2)
    ran = gigachad("pairs", "run", run.path)
    assert [row["fixed_by"] for row in rows(ran)] == ["wound", "shim"]
    assert "2 pairs on 1 task, from 3 failed answers" in ran.err
    assert "Left out 1: a duplicate" in ran.err
    assert len(rows(gigachad("pairs", "run", "--format", "answer"))) == 1


def test_only_fixes_that_really_pass(gigachad):
    keyed = Task("0 + 5", "keyed", "sums")
    with Run("run", [keyed], runs=6, scored=False) as run:
        run.repaired(keyed, fixed=WRONG, ok=False)
        run.repaired(keyed, fixed="a lenient verifier passed this", run=1)
        run.answered(keyed, BROKEN, ok=False, run=2)
        run.repaired(keyed, run=3)
        run.writer.write(Check(suite="main", task="keyed", run=3, failure="assert"))
        run.repaired(keyed, broken="\ud83d", run=4)
        run.answered(keyed, run=5)
    ran = gigachad("pairs", "run")
    assert ran.out == ""
    for cause in (
        "2: the fix failed the",
        "1: the fix fails today",
        "1: never",
        "1: not valid Uni",
    ):
        assert f"Left out {cause}" in ran.err


def test_a_key_mends_what_no_stage_did_and_what_only_the_key_found(gigachad):
    tasks = [Task(f"{n} + {5 - n}", f"t{n}", "sums", expected={"total": 5}) for n in range(4)]
    tasks.append(Task("What is it?", "unwritable", "sums", expected="five"))
    with Run("run", tasks, scored=False) as run:
        run.answered(tasks[0], BROKEN, ok=False)
        run.answered(tasks[1], WRONG, ok=False, verdict=PASS)
        run.repaired(tasks[2], fixed=WRONG, ok=False)
        run.answered(tasks[3])
        run.answered(tasks[4], WRONG, ok=False, verdict=PASS)
    ran = gigachad("pairs", "run")
    assert [(row["fixed"], row["fixed_by"]) for row in rows(ran)] == [(GOOD, "key")] * 3
    assert rows(ran)[1]["reason"] == "the answer is wrong"
    assert "from 4 failed answers" in ran.err
    assert "Left out 1: the key fails the organ's check" in ran.err


def test_failures_become_a_suite_of_recorded_answers(gigachad):
    keyed = Task("2 + 3", "keyed", "sums", expected={"total": 5})
    with Run("run", [APPLES, keyed, TRAINS], runs=2) as run:
        run.repaired(APPLES)
        run.repaired(APPLES, broken="five", run=1)
        run.step(keyed, "organ", '{"total', REJECTED, finish_reason="length")
        run.answered(keyed, WRONG, ok=False, verdict=PASS, run=1)
        run.answered(TRAINS)
    ran = gigachad("failures", "run", "--out", "rescue.jsonl")
    assert ran.err.count("Left out 1: ") == 2
    declare(ran.out)
    config = load_config()
    assert config.suites["rescue"].recorded_answers
    found = [(t.output, t.expected, t.get("finish_reason")) for t in load_suite(config, "rescue")]
    assert found == [(BROKEN, None, "stop"), ('{"total', {"total": 5}, "length")]
    assert gigachad("failures", "run", "--out", "rescue.jsonl").status == 2


def test_tasks_that_the_project_scores_are_left_out(gigachad):
    write_rows("scored.jsonl", [{"input": APPLES.input}])
    declare('[suites.exam]\ntasks = "scored.jsonl"\nroute = "sums"\n')
    repair(APPLES, NEAR, TRAINS)
    ran = gigachad("pairs", "run", "--out", "pairs.jsonl")
    assert "Left out 1: a task of a scored suite" in ran.err
    assert "Left out 1: a near copy of a scored task" in ran.err
    assert TRAINS.input in json.loads(Path("pairs.jsonl").read_text())["messages"][1]["content"]
    assert gigachad("overlap", "pairs.jsonl").status == 0
    gigachad("pairs", "run", "--include-scored", "--out", "all.jsonl")
    assert gigachad("overlap", "all.jsonl").status == 1


def test_tasks_that_any_given_trace_scored_are_left_out(gigachad):
    repair(NEAR, TRAINS)
    with Run("exam", [APPLES]):
        pass
    assert len(rows(gigachad("pairs", "run"))) == 2
    assert len(rows(gigachad("pairs", "run", "exam"))) == 1


def test_an_unreadable_scored_suite_stops_the_export(gigachad):
    declare('[suites.exam]\ntasks = "gone.jsonl"\n')
    repair(APPLES)
    ran = gigachad("pairs", "run")
    assert (ran.status, ran.out) == (2, "")
    assert "gone.jsonl" in ran.err


def test_the_trace_cannot_be_overwritten(gigachad):
    repair(APPLES)
    before = Path("run/trace.jsonl").read_bytes()
    assert gigachad("pairs", "run", "--out", "run/trace.jsonl").status == 2
    assert Path("run/trace.jsonl").read_bytes() == before
