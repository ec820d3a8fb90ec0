import json

import pytest

from gigachad.results.summary import summarise
from scripted_traces import named, trace_of


def figures(scripts, **options):
    (suite,) = summarise(trace_of(scripts, **options))["suites"].values()
    return suite


def test_four_tasks_that_nothing_solves(project):
    run = project.record(
        ["ooooo"] * 26 + [".rFxx"] * 4, policy="pick", limits={"rescue_floor": 0.3}
    )
    runs = run.summary["suites"]["ariz"]["runs"]
    picks = [list(each["chain_picks"].values()) for each in runs]
    assert picks == [[30, 0, 0], [26, 4, 0], [26, 0, 4], [26, 0, 0], [26, 0, 0]]
    assert [each["out_of_reach"] for each in runs] == [0, 0, 0, 4, 4]
    assert {(each["passed"], each["organ_passed"], each["total"]) for each in runs} == {
        (26, 26, 30)
    }
    table = [line.split() for line in run.text.splitlines()]
    assert ["1", "26/30", "26/30", "0", "4", "0", "26/4/0", "0"] in table
    assert ["2", "26/30", "26/30", "4", "0", "0", "26/0/4", "0"] in table
    assert run.markdown.startswith("### Gates: RED (1 failed")


def test_the_summary_is_plain_json_and_can_be_rebuilt_from_the_trace(project):
    project.record("oo.")
    run = project.run("ow?")
    assert json.loads(json.dumps(run.summary, allow_nan=False)) == run.summary
    assert summarise(trace_of("ow?", run.judgement)) == run.summary
    row = {"suite": "ariz", "task": "T01", "run": 0, "ok": True, "code": "ok", "final": "{}"}
    row |= {"selected_chain": "organ_repair", "resolved_by": "wound"}
    assert run.summary["rows"][1].items() >= row.items()


def test_a_task_is_rescued_once_and_only_if_half_of_its_attempts_pass():
    suite = figures([".wwww", ".wrrr", "oowr.", "ssswr", "fffff"])
    expected = {"tasks_attempted": 4, "tasks_rescued": 3, "by_shim": 1, "by_wound": 2, "rate": 0.75}
    assert suite["rescue"].items() >= expected.items()
    assert figures("oo")["rescue"]["rate"] is None


def test_a_fallback_after_a_failed_repair_is_no_rescue():
    suite = figures("f", every={"repair_attempted": True})
    assert suite["rescue"]["tasks_rescued"] == suite["runs"][0]["repair_rescues"] == 0


def test_right_answers_are_counted_apart_from_checked_ones(project):
    run = project.run(
        "o..E", every={"keyed": True, "checked": True}, results={"T03": {"checked": False}}
    )
    assert ["0", "3/4", "1/4"] in [line.split()[:3] for line in run.text.splitlines()]
    assert "2 of the 3 answers that passed the check were wrong" in run.text
    assert "1/4 right: 25.0% (95% interval 4.6-69.9)" in run.text
    assert "1/4 checked: 25.0% (95% interval 4.6-69.9)" in project.run("o..E").text


def test_routes_are_reported_apart(project):
    run = project.run("oo.w", tasks={"T02": {"route": "router"}, "T03": {"route": "router"}})
    router = run.summary["suites"]["ariz"]["routes"]["router"]
    assert (router["pass_rate"]["rate"], router["organ_pass_rate"]["rate"]) == (0.5, 0)
    assert any(line.split()[:3] == ["router", "2", "50.0%"] for line in run.text.splitlines())


def test_an_unreadable_answer_has_every_field_wrong(project):
    run = project.run(
        "o..E",
        tasks={name: {"expected": {"total": 1, "date": 2}} for name in named(*range(4))},
        results={
            "T00": {"fields": {"total": True, "date": True}},
            "T01": {"fields": {"total": True, "date": False}},
        },
    )
    fields = run.summary["suites"]["ariz"]["fields"]
    assert {name: each["rate"] for name, each in fields.items()} == {"total": 0.5, "date": 0.25}
    assert any(line.split()[:3] == ["date", "4", "25.0%"] for line in run.text.splitlines())


@pytest.mark.parametrize(
    ("sampling", "expected"), [("greedy", {"1": 0.1}), ("sampled", {"1": 0.1, "5": 0.5})]
)
def test_pass_at_k_needs_independent_samples(sampling, expected):
    suite = figures(
        ["o....", "....."],
        tasks={name: {"tests": "pass"} for name in named(0, 1)},
        parts={"sampling": sampling},
    )
    assert {k: each["rate"] for k, each in suite["pass_at"].items()} == pytest.approx(expected)


def test_the_rescue_table_keeps_held_out_tasks_and_the_shim_apart(project):
    tasks = {
        name: {"output": "{", "extra": {"split": split, "source": "cpu:small"}}
        for name, split in named("tuning", "tuning", "held_out", "held_out", "held_out").items()
    }
    run = project.run("wwswr", suite="rescue", tasks=tasks, results={"T04": {"organ_code": "loop"}})
    splits = run.summary["suites"]["rescue"]["rescue"]["splits"]
    assert splits["tuning"]["rate"] == 1
    held_out = splits["held_out"]
    assert (held_out["by_shim"], held_out["by_wound"], held_out["completion_tokens"]) == (1, 1, 60)
    assert held_out["wound_rate"]["rate"] == 0.5
    kinds = {kind: tally["rate"] for kind, tally in held_out["by_kind"].items()}
    assert kinds == {"invalid_json": 1, "loop": 0}
    assert "rescue: held-out tasks" in run.text


def test_one_miss_in_thousands_is_not_shown_as_all_passed(project):
    project.record("o" * 2500)
    run = project.run("." + "o" * 2499)
    assert "100.0% -> 99.9%" in run.text
    assert len(run.markdown) < 3000


def test_text_from_users_and_models_stays_text(project):
    hostile = "\x1b[2J<img src=x>|[a](http://b)\n# @someone `c`"
    run = project.run({hostile: "E"}, results={hostile: {"error": hostile}})
    assert "\x1b" not in run.text + run.markdown
    assert "\\<img src=x>\\|\\[a\\](http\\://b) \\# @&#8203;someone \\`c\\`" in run.markdown
    assert "\n# " not in run.text + run.markdown
