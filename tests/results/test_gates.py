"""The gates that need no baseline. The letters are explained in scripted_traces.py."""

import pytest

from gigachad.core.records import Check
from scripted_traces import gate, red


def test_a_backend_that_dies_halfway_is_red_and_stays_in_the_denominator(project):
    project.record("oooo")
    run = project.run("ooEE")
    assert (
        "the server closed the connection (x2); tasks: T02, T03" in gate(run, "ariz.errors").detail
    )
    assert red(run)[0] == "ariz.errors"
    assert run.summary["suites"]["ariz"]["pass_rate"]["rate"] == 0.5


def test_a_result_that_never_arrived_is_red_without_being_called_a_regression(project):
    project.record(["oo", "oo"])
    run = project.run(["oo", "o?"])
    assert red(run) == ["ariz.missing"]
    assert gate(run, "ariz.missing").detail == "1 of 4 results never arrived: T01"
    assert run.summary["suites"]["ariz"]["pass_rate"]["rate"] == 0.75


def test_a_run_in_which_nothing_arrived_still_concludes(project):
    project.record("oo")
    assert red(project.run("??")) == ["ariz.missing"]


def test_a_suite_with_nothing_selected_has_no_gates(project):
    assert project.run("__").judgement.gates == []


@pytest.mark.parametrize(
    ("scripts", "status"),
    [
        ("ooo", "not_judged"),
        (["rrrrr", "rrrrr"], "not_judged"),
        ("rrr", "fail"),
        ("wss" + "r" * 7, "pass"),
        (["wwww", "rr", "rr", "rr"], "fail"),
    ],
)
def test_the_rescue_floor_counts_tasks_and_is_not_waived_by_an_update(project, scripts, status):
    assert (
        gate(project.record(scripts, limits={"rescue_floor": 0.3}), "ariz.rescue_rate").status
        == status
    )


def test_floors_are_configurable(project):
    limits = {"pass_floor": 0.75, "organ_pass_floor": 0.3, "rescue_floor": 0.7}
    run = project.record("owwr", limits=limits)
    assert red(run) == ["ariz.organ_pass_floor", "ariz.rescue_rate"]
    assert "missed: T01, T02, T03" in gate(run, "ariz.organ_pass_floor").detail


def test_must_pass_needs_a_baseline(project):
    first = project.run("ooo", must_pass=True)
    assert red(first) == ["ariz.baseline"]
    assert gate(first, "ariz.baseline").detail.endswith("--gigachad-update")
    project.record("oooo", must_pass=True)
    assert red(project.run("oooo", must_pass=True)) == []
    assert red(project.run("orrr", must_pass=True))[-1] == "ariz.must_pass"


def test_a_lost_anchor_names_the_task_and_the_changed_part(project):
    project.record(["oo"] * 19, must_pass=True)
    run = project.run(["o."] + ["oo"] * 18, must_pass=True, parts={"sampling": "sampled"})
    assert gate(run, "ariz.must_pass").detail == (
        "18 of 19 cases hold; failed: T00 (invalid_json); changed: sampling (greedy -> sampled)"
    )


def test_a_deleted_anchor_is_noticed(project):
    project.record("ooo", must_pass=True)
    assert red(project.run("oo", must_pass=True)) == ["ariz.tasks"]


def test_known_failures_are_shown_and_excuse_no_error(project):
    suite = {"must_pass": True, "known_failures": ("T00", "T01")}
    run = project.record(".oo", **suite)
    assert red(run) == []
    assert gate(run, "ariz.must_pass").detail == (
        "2 of 3 cases hold; known failures: T00; listed as known failures, but passing: T01"
    )
    assert red(project.run("Eoo", **suite)) == ["ariz.errors", "ariz.must_pass"]


def test_a_case_that_should_not_end_well_is_judged_by_its_asserts(project):
    suite = {"must_pass": True, "tasks": {"T00": {"extra": {"expect_ok": False}}}}
    assert red(project.record(".o", **suite)) == []
    check = Check(suite="ariz", task="T00", run=0, failure="assert 'chat' == 'unsupported'")
    assert red(project.run(".o", check, **suite)) == ["ariz.must_pass", "ariz.asserts"]


def test_an_assert_is_red_in_any_suite(project):
    run = project.record("oo", Check(suite="determinism", task="twice", run=0, failure="differs"))
    assert red(run) == ["determinism.asserts"]
    assert "twice run 0 (differs)" in gate(run, "determinism.asserts").detail


def test_a_leak_is_red_unless_the_model_is_known_to_fail_that_case(project):
    leaking = {"must_pass": True, "results": {"T00": {"leaks": ("names its maker",)}}}
    assert red(project.record(".o", **leaking))[-1] == "leaks"
    known = gate(project.run(".o", known_failures=("T00",), **leaking), "leaks")
    assert known.status == "pass"
    assert "T00 (names its maker)" in known.detail
    forbidden = {"T00": {"leaks": ("wound used the fallback model, which organ_repair forbids",)}}
    run = project.run(".o", known_failures=("T00",), must_pass=True, results=forbidden)
    assert red(run) == ["leaks"]


def test_an_unscored_suite_has_only_error_gates_and_no_baseline(project):
    run = project.record("rrrE", scored=False)
    assert [each.name for each in run.judgement.gates] == ["ariz.errors", "ariz.missing"]
    project.record("rrr", scored=False)
    assert not project.path.exists()
