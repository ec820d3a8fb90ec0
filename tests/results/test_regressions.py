"""A run against its baseline. The letters are explained in scripted_traces.py."""

import pytest

from scripted_traces import gate, named, red

RATES = ["ariz.organ_pass_rate", "ariz.pass_rate"]


def test_an_unchanged_run_is_green_and_names_its_rule(project):
    project.record("o" * 26 + "....")
    run = project.run("o" * 26 + "....")
    assert red(run) == []
    assert gate(run, "ariz.pass_rate").detail == (
        "86.7% -> 86.7% on 30 tasks x 1 run; exact, margin 5.0 points"
    )


@pytest.mark.parametrize(
    ("lost", "margin", "failed"), [(5, 0.05, []), (6, 0.05, RATES), (29, 0.29, []), (1, 0, RATES)]
)
def test_the_exact_rule_fails_only_over_the_margin(project, lost, margin, failed):
    project.record("o" * 100)
    assert red(project.run("." * lost + "o" * (100 - lost), limits={"margin": margin})) == failed


def test_the_loss_is_net_of_gains(project):
    project.record("ooo...")
    run = project.run("...ooo")
    assert red(run) == []
    assert run.judgement.comparisons["ariz"]["lost"] == ["T00", "T01", "T02"]
    assert run.judgement.comparisons["ariz"]["gained"] == ["T03", "T04", "T05"]


@pytest.mark.parametrize("part", ["ariz.prompt", "model.spec"])
def test_repair_cannot_hide_a_weaker_organ_and_the_cause_is_named(project, part):
    project.record("o" * 30)
    run = project.run("www" + "o" * 27, parts={part: "other"})
    assert red(run) == ["ariz.organ_pass_rate"]
    assert f"lost: T00, T01, T02; changed: {part}" in gate(run, "ariz.organ_pass_rate").detail
    assert run.judgement.comparisons["ariz"]["changed"] == [part]


@pytest.mark.parametrize(
    "difference", [{"seed": 1}, {"exact": False}, {"fingerprint": {"instruction_set": "neon"}}]
)
def test_a_loss_over_the_margin_is_red_however_the_sides_differ(project, difference):
    project.record("o" * 30)
    assert red(project.run("." + "o" * 29, **difference)) == []
    assert red(project.run(".." + "o" * 28, **difference)) == RATES


def test_the_margin_also_holds_under_noise(project):
    project.record("o" * 30, exact=False)
    assert red(project.run("." * 10 + "o" * 20, exact=False, limits={"margin": 0.4})) == []


def test_an_undecided_loss_is_red_and_says_how_to_decide_it(project):
    project.record(["oo.o"] * 3, exact=False)
    run = project.run(["o..o", "oo.o", "oo.o"], exact=False)
    assert "ariz.pass_rate" in red(run)
    assert "raise gates.ariz.max_runs" in gate(run, "ariz.pass_rate").detail


@pytest.mark.parametrize(("before", "after"), [(".wwww", "."), (".", ".wwww"), (".oooo", ".")])
def test_different_run_counts_are_paired_on_the_runs_that_both_have(project, before, after):
    project.record([before] * 30, policy="pick")
    run = project.run([after] * 30, policy="pick")
    assert red(run) == []
    assert "0.0% -> 0.0% on 30 tasks x 1 run" in gate(run, "ariz.pass_rate").detail


def test_a_noisy_organ_is_compared_on_all_its_runs(project):
    project.record(["o"] * 30, exact=False)
    run = project.run(["o...."] * 30, exact=False)
    assert red(run) == ["ariz.organ_pass_rate"]
    assert "5 runs against 1" in gate(run, "ariz.organ_pass_rate").detail


@pytest.mark.parametrize(
    ("setup", "cause"),
    [({"policy": "pick"}, "policy (escalate"), ({"fallback": False}, "on -> off")],
)
def test_another_setup_is_held_to_the_same_rate(project, setup, cause):
    project.record("o" * 15 + "f" * 15)
    assert red(project.run("o" * 15 + "w" * 15, **setup)) == []
    run = project.run("o" * 15 + "." * 15, **setup)
    assert red(run) == ["ariz.pass_rate"]
    assert cause in gate(run, "ariz.pass_rate").detail


@pytest.mark.parametrize(
    ("sound", "taken_over", "failed"), [(10, 7, True), (200, 7, True), (200, 2, False)]
)
def test_the_fallback_cannot_hide_a_weaker_rescue(project, sound, taken_over, failed):
    project.record("o" * sound + "w" * 10)
    run = project.run("o" * sound + "w" * (10 - taken_over) + "f" * taken_over)
    assert red(run) == ["ariz.repair_rate"] * failed
    assert len(run.judgement.comparisons["ariz"]["lost"]) == taken_over


@pytest.mark.parametrize(("now", "failed"), [("oooooo....", True), ("ooooooo...", False)])
def test_min_gain_asks_for_a_better_result(project, now, failed):
    project.record("ooooo.....")
    assert red(project.run(now, limits={"min_gain": 0.2})) == ["ariz.min_gain"] * failed


def test_a_gain_that_noise_would_give_is_not_earned(project):
    project.record(["o.o."] * 10, exact=False)
    run = project.run(["o.oo"] * 2 + ["o.o."] * 8, exact=False, limits={"min_gain": 0.02})
    assert red(run) == ["ariz.min_gain"]


def test_a_second_scorer_and_the_check_are_gated_too(project):
    def marked(style, checked):
        return {"keyed": True, "scores": {"exact": 1.0, "style": style}, "checked": checked}

    project.record("ooo", every=marked(0.9, True))
    assert red(project.run("ooo", every=marked(0.86, True))) == []
    assert red(project.run("ooo", every=marked(0.8, True))) == ["ariz.scores.style"]
    assert red(project.run("ooo", every=marked(0.9, False))) == ["ariz.checked_rate"]


@pytest.mark.parametrize(
    ("floors", "detail"),
    [({"style": 0.5}, None), ({"style": 0.7}, "below the floor"), ({"stile": 0}, "did you mean")],
)
def test_any_metric_may_have_a_floor(project, floors, detail):
    run = project.record("ooo", every={"scores": {"style": 0.6}}, limits={"floors": floors})
    assert [detail in gate(run, name).detail for name in red(run)] == [True] * bool(detail)


def test_a_fallback_that_never_loaded_is_no_change(project):
    def changed(parts):
        return project.run("ooo", parts=parts).judgement.comparisons["ariz"]["changed"]

    project.record("ooo", parts={"fallback.spec": "a", "fallback.weights": "1"})
    assert changed({"fallback.spec": "a"}) == []
    assert changed({"fallback.spec": "a", "fallback.weights": "2"}) == ["fallback.weights"]
    assert changed({}) == ["fallback.spec"]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("a", "a", []),
        ("a", "b", ["model", "model.weights"]),
        ("unverified", "unverified", ["model"]),
    ],
)
def test_a_swapped_model_is_named_unless_its_weights_are_the_same(project, old, new, changed):
    project.record("ooo", parts={"model.weights": old})
    run = project.run("...", model="cpu:tiny", parts={"model.weights": new})
    assert run.judgement.comparisons["ariz"]["changed"] == changed
    assert ("model (cpu:small -> cpu:tiny)" in gate(run, "ariz.pass_rate").detail) == bool(changed)


def test_the_shim_cannot_hide_a_dead_wound(project):
    suite = {"suite": "rescue", "tasks": {name: {"output": "{"} for name in named(*range(10))}}
    project.record("wwwrrrssss", **suite)
    run = project.run("rrrsssssss", every={"wound_attempted": False}, **suite)
    assert red(run) == ["rescue.wound_rate"]
    assert "100.0% -> 0.0% on 3 tasks" in gate(run, "rescue.wound_rate").detail
    assert "rescue.organ_pass_rate" not in run.text


def test_a_deleted_or_edited_task_is_red_in_a_full_run(project):
    project.record("ooo.")
    run = project.run("ooo", tasks={"T01": {"expected": "easier"}})
    assert red(run) == ["ariz.tasks"]
    assert "vanished: T03; 1 baseline task changed: T01" in gate(run, "ariz.tasks").detail


def test_a_new_task_is_named_and_cannot_offset_a_loss(project):
    project.record("ooo")
    run = project.run(".ooooo")
    assert red(run) == ["ariz.tasks", *RATES]
    assert "3 tasks not in the baseline: T03, T04, T05" in gate(run, "ariz.tasks").detail


def test_a_partial_run_is_compared_on_its_tasks_and_says_so(project):
    project.record("..ooo")
    run = project.run(".._o_")
    assert red(run) == []
    assert "on 3 tasks x 1 run (a partial run)" in gate(run, "ariz.pass_rate").detail
    assert "vanished: T04" in gate(project.run(".._o"), "ariz.tasks").detail
    assert red(project.run("__.__")) == RATES


def test_other_tasks_are_pointed_to_baselines_of_their_own(project):
    project.record("ooo")
    run = project.run({"mine": "o"}, own_tasks=False, parts={"tasks": "mine"})
    assert red(run) == ["ariz.baseline", "ariz.tasks"]
    assert gate(run, "ariz.baseline").detail.endswith("--gigachad-update --gigachad-baselines=DIR")


@pytest.mark.parametrize(
    ("limit", "name", "allowed", "too_much"),
    [
        ("max_token_growth", "tokens", {"prompt_tokens": 180}, {"prompt_tokens": 181}),
        ("max_call_growth", "calls", {"calls": 2}, {"calls": 3}),
        ("max_time_growth", "seconds", {"latency_ms": 1000}, {"latency_ms": 1001}),
    ],
)
def test_costs_are_gated_only_when_asked(project, limit, name, allowed, too_much):
    project.record("ooo")
    assert red(project.run("ooo", every=too_much)) == []
    assert red(project.run("ooo", every=allowed, limits={limit: 1})) == []
    assert red(project.run("ooo", every=too_much, limits={limit: 1})) == [f"ariz.{name}"]


def test_costs_that_cannot_be_paired_are_red(project):
    project.record("ooo")
    uncounted = {"prompt_tokens": 0, "completion_tokens": 0}
    run = project.run("oo_", every=uncounted, limits={"max_token_growth": 0, "max_time_growth": 0})
    assert gate(run, "ariz.tokens").status == gate(run, "ariz.seconds").status == "fail"
