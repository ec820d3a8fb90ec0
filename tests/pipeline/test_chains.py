import json

import pytest

from gigachad.core.task import task_id
from gigachad.pipeline.conductance import updated

KETTLE = "A kettle must boil fast, but a stronger element trips the fuse. Resolve."
ANSWER = {
    "technical_contradiction": "A stronger element speeds up boiling but overloads the fuse.",
    "physical_contradiction": "The element must be strong to heat water and weak to draw less.",
    "ifr": "The kettle boils quickly by itself while the fuse stays intact.",
    "resources": ["idle time", "kettle base", "steam heat"],
    "triz_operators": ["10 Preliminary action", "1 Segmentation"],
    "candidate_moves": [
        "Store heat in the kettle base between uses.",
        "Boil only one cup at a time in a small chamber over the element.",
    ],
}


def steps(project, task, run=0):
    return [
        (n.stage, n.chain, n.food, n.poison, n.conductance_before, n.conductance_after)
        for n in project.trace.nodes.values()
        if (n.task, n.run) == (task, run) and n.stage != "draft"
    ]


def test_four_of_thirty_go_out_of_reach(project):
    rows = ({"id": f"ARIZ/{n:02}", "input": f"{KETTLE} ({n})"} for n in range(1, 31))
    project.write("ariz.jsonl", "\n".join(map(json.dumps, rows)))
    project.configure('[suites.ariz]\ntasks = "ariz.jsonl"\nroute = "ariz"\npolicy = "pick"')
    project.edit(
        "gigachad.toml", "[suites.ariz]", "[gates.ariz]\nrescue_floor = 0.3\n[suites.ariz]"
    )
    project.write(
        "test_ariz.py", "import pytest\n@pytest.mark.ariz\ndef test_it(outcome): outcome.check()"
    )
    project.write(
        "four.py",
        "def answer(request):\n"
        "    fails = request.task.endswith(('(3)', '(11)', '(20)', '(29)'))\n"
        f"    return 'I cannot.' if fails else {json.dumps(ANSWER)!r}",
    )
    models = [f"--gigachad-{role}=python:four:answer" for role in ("model", "fallback")]
    update = ["--gigachad-update", "--gigachad-baselines=own"]
    result = project.run("-m", "ariz", "--gigachad-runs=5", *models, *update)

    suite = project.summary["suites"]["ariz"]
    table = [
        (*run["chain_picks"].values(), run["out_of_reach"], run["passed"], run["total"])
        for run in suite["runs"]
    ]
    assert table == [
        (30, 0, 0, 0, 26, 30),
        (26, 4, 0, 0, 26, 30),
        (26, 0, 4, 0, 26, 30),
        (26, 0, 0, 4, 26, 30),
        (26, 0, 0, 4, 26, 30),
    ]
    assert [run["repair_attempts"] for run in suite["runs"]] == [0, 4, 0, 0, 0]
    assert [run["fallbacks"] for run in suite["runs"]] == [0, 0, 4, 0, 0]
    assert (suite["rescue"]["tasks_attempted"], suite["rescue"]["tasks_rescued"]) == (4, 0)
    assert list(project.red) == ["ariz.rescue_rate"]
    assert result.ret == 1
    assert result.parseoutcomes()["xfailed"] == 20
    result.stdout.fnmatch_lines(["miss: ARIZ/03 run 0: invalid_json: *", "  I cannot."])


def test_the_published_numbers():
    assert updated(-0.2, passed=True) == 0.04
    assert task_id("{a:1,b:2,}") == "task_9fb94e0b7910c121"


def test_escalation_feeds_the_chain_that_passed_and_poisons_those_before(project):
    project.tasks(["organ", "shim", "wound", "fallback", "never"])
    project.run()
    missed = ("organ", "organ_only", 0, 1, 0, -0.2)
    unread = ("shim", "organ_repair", 0, 0, 0, 0)
    unhealed = [missed, unread, ("wound", "organ_repair", 0, 1, 0, -0.2)]
    assert steps(project, "T00") == [("organ", "organ_only", 1, 0, 0, 0.2)]
    assert steps(project, "T01") == [missed, ("shim", "organ_repair", 1, 0, 0, 0.2)]
    assert steps(project, "T02") == [missed, unread, ("wound", "organ_repair", 1, 0, 0, 0.2)]
    assert steps(project, "T03") == [*unhealed, ("fallback", "organ_7b", 1, 0, 0, 0.2)]
    assert steps(project, "T04") == [*unhealed, ("fallback", "organ_7b", 0, 1, 0, -0.2)]
    resolvers = [row["resolved_by"] for row in project.rows]
    assert resolvers == ["organ", "shim", "wound", "fallback", None]
    assert [stage for stage, _, _ in project.log()].count("organ") == 5
    nodes = project.trace.nodes
    for node in nodes.values():
        assert bool(node.parents) == (node.stage != "organ")
        assert {nodes[parent].task for parent in node.parents} <= {node.task}
        assert node.task_id == task_id(project.trace.plans["words"].tasks[int(node.task[1:])].input)


def test_escalation_skips_a_chain_after_three_failures_but_never_the_organ(project):
    project.tasks(["never"])
    project.run("--gigachad-runs=5")
    assert [row["repair_attempted"] for row in project.rows] == [True] * 3 + [False] * 2
    assert [row["used_fallback"] for row in project.rows] == [True] * 3 + [False] * 2
    assert [stage for stage, _, _ in project.log()].count("organ") == 5


def test_a_pass_out_of_reach_counts_and_feeds_organ_only(project):
    project.tasks(["organ"])
    project.write(
        "late.py",
        "import itertools\nfrom model import small\ncalls = itertools.count()\n"
        "def answer(request):\n"
        "    return small(request) if request.organ == 'echo' and next(calls) > 3 else 'no'",
    )
    project.run(
        "--gigachad-runs=6", "--gigachad-policy=pick", "--gigachad-model=python:late:answer"
    )
    assert [(row["selected_chain"], row["out_of_reach"], row["ok"]) for row in project.rows] == [
        ("organ_only", False, False),
        ("organ_repair", False, False),
        ("organ_7b", False, False),
        (None, True, False),
        (None, True, True),
        ("organ_only", False, True),
    ]
    assert steps(project, "T00", 3) == [("organ", None, 0, 0, -0.2, -0.2)]
    assert steps(project, "T00", 4) == [("organ", None, 1, 0, -0.2, 0.04)]


@pytest.mark.parametrize("policy", ["pick", "escalate"])
def test_the_answer_key_scores_and_never_steers(project, policy):
    def run(**key):
        project.tasks(["organ", "shim", "wound", "fallback"], **key)
        project.run("--gigachad-runs=3", f"--gigachad-policy={policy}")
        return project.findings[1:3], project.calls(), [row["ok"] for row in project.rows]

    *plain, passed = run()
    *keyed, passed_with_key = run(expected={"word": "SECRET"})
    assert keyed == plain
    assert any(passed)
    assert not any(passed_with_key)
    assert "SECRET" not in repr([node.prompt for node in project.trace.nodes.values()])


def test_an_error_is_red_stays_in_the_total_and_changes_no_conductance(project):
    project.tasks(["error", "organ"])
    result = project.record("--gigachad-runs=2", "--gigachad-policy=pick")
    assert steps(project, "T00", 1) == [("organ", "organ_only", 0, 0, 0, 0)]
    run = project.summary["suites"]["words"]["runs"][0]
    assert (run["passed"], run["errors"], run["total"]) == (1, 1, 2)
    assert "out of memory" in project.red["words.errors"]
    assert result.ret == 1
    assert not (project.root / "baselines").exists()


def test_text_that_matches_no_route_is_chat_only_where_a_fallback_is_allowed(project):
    project.configure("", 'route = "echo"', "")
    project.write("words.jsonl", '{"input": "Hello say Good morning to you."}')
    project.run()
    assert [(row["route"], row["resolved_by"]) for row in project.rows] == [("chat", "fallback")]
    project.write("words.jsonl", '{"input": "Hello say Good morning."}\n{"input": "1 organ"}')
    project.run("--gigachad-fallback=none")
    assert [row["code"] for row in project.rows] == ["unsupported", "ok"]


def test_seeds_differ_by_task_run_stage_and_base(project):
    project.tasks(["never", "never"])
    project.run("--gigachad-runs=2")
    project.run("--gigachad-runs=2", "--gigachad-seed=1")
    seeds = [seed for _, _, seed in project.log()]
    assert len(set(seeds)) == len(seeds) > 16


def test_a_row_can_rule_a_chain_out(project):
    project.tasks(["wound", "fallback"], skip_chains="organ_repair")
    project.run()
    assert [row["resolved_by"] for row in project.rows] == [None, "fallback"]
    assert "wound" not in {stage for stage, *_ in project.calls()}


def test_an_output_column_never_stands_in_for_the_organ_of_an_ordinary_suite(project):
    project.tasks(["never"], output='{"word": "0"}')
    project.record()
    assert not project.rows[0]["ok"]
    assert "recorded" not in project.gates["words.organ_pass_rate"]["detail"]
