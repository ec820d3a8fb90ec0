"""Ordinary ways of getting worse, none of which may stay green."""

import json
import subprocess

import pytest
from filelock import FileLock

from projects import TEST, refusal

RESUME = "--gigachad-resume"
WORSE = """
import os, model
def small(request):
    if os.environ.get("DOWN"):
        raise ConnectionError(os.environ["DOWN"])
    if int(request.task.split()[0]) < int(os.environ.get("LOSE", 0)) and request.organ != "wound":
        return "no idea"
    return model.small(request)
small.repeatable = {repeatable}
"""


@pytest.fixture
def model(project, monkeypatch):
    """Declares a model whose first `LOSE` tasks fail, which no fingerprint shows."""

    def declare(tasks, more="", *, repeatable=True, policy="organ_only"):
        project.write("worse.py", WORSE.format(repeatable=repeatable))
        project.tasks(tasks if isinstance(tasks, list) else ["organ"] * tasks)
        project.configure(more, "model:small", "worse:small")
        project.edit("gigachad.toml", '"escalate"', f'"{policy}"')
        return lambda lost: monkeypatch.setenv("LOSE", str(lost))

    return declare


def test_a_finished_run_is_never_resumed(project, model, monkeypatch):
    model(3)
    assert project.record(RESUME).ret == 0
    monkeypatch.setenv("DOWN", "refused")
    result = project.run(RESUME)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["resumed: 0 completions*"])


def test_a_resumed_run_says_how_much_it_reused_and_needs_the_same_spec(project):
    project.record()
    project.unfinish()
    project.write("twin.py", "from model import large")
    assert "fallback" in refusal(project.run(RESUME, "--gigachad-fallback=python:twin:large"))
    project.run(RESUME).stdout.fnmatch_lines(["resumed: 3 completions*"])


def test_a_server_that_loses_half_of_few_tasks(project, model):
    lose = model(12, repeatable=False)
    project.record("--gigachad-runs=20")
    lose(6)
    assert project.run("--gigachad-runs=20").ret == project.run().ret == 1
    assert len(project.rows) == 24


def test_another_seed_or_a_replay_is_no_excuse(project, model):
    lose = model(10)
    project.record()
    lose(2)
    assert project.run("--gigachad-seed=1").ret == 1
    project.out.rename(project.root / "old")
    assert project.run("--gigachad-seed=1", "--gigachad-model=replay:old").ret == 1
    assert "words.pass_rate" in project.red


@pytest.mark.parametrize("edit", ['"organ_only"', '"escalate"\nfallback = false'])
def test_an_edited_policy_or_fallback(project, edit):
    project.tasks(["organ", "fallback"] * 5)
    project.record()
    project.edit("gigachad.toml", '"escalate"', edit)
    assert project.run().ret == 1
    assert "100.0% -> 50.0%" in project.red["words.pass_rate"]


@pytest.mark.parametrize("edit", ['"organ_only"', '"pick"\n[repair]\nwound = false'])
def test_one_run_is_held_to_all_the_chains_that_its_baseline_met(project, edit):
    project.tasks(["organ", "wound"] * 5)
    project.configure("", '"escalate"', '"pick"')
    project.record("--gigachad-runs=5")
    assert project.run().ret == 0
    project.configure("", '"escalate"', edit)
    assert project.run().ret == 1
    assert "90.0% -> 50.0% on 10 tasks x 5 runs" in project.red["words.pass_rate"]


def test_no_run_is_drawn_where_the_organ_needs_no_chain(project):
    project.configure("", '"escalate"', '"pick"')
    project.record("--gigachad-runs=5")
    assert project.run().ret == 0
    assert len(project.rows) == 3


def test_a_must_pass_suite_gates_its_other_scorers(project):
    project.write("own.py", "def short(output): return len(output) < 20")
    project.tasks(["say yes"] * 3, expected="yes")
    project.configure('must_pass = true\nscorers = ["contains", "own:short"]', "schema =", "#")
    project.edit("gigachad.toml", '"escalate"', '"organ_only"')
    assert project.record().ret == 0
    project.edit("model.py", "text[0].encode()", "(text[0] + ', indeed' * 9).encode()")
    assert project.run().ret == 1
    assert list(project.red) == ["words.scores.own:short"]


@pytest.mark.parametrize("role", ["check", "scorer own:judge"])
def test_a_judge_beside_the_key_that_now_rejects_everything(project, role):
    project.write("own.py", "import os\ndef judge(output): return 'BROKEN' not in os.environ")
    project.tasks(["say yes"] * 3, expected="yes")
    if role == "check":
        project.configure("", "schema =", 'verifier = "own:judge"\n#')
    else:
        project.configure('scorers = ["exact", "own:judge"]', "schema =", "#")
    assert project.record().ret == 0
    project.edit("own.py", "not in", "in")
    assert project.run().ret == project.run("-k", "T01").ret == 1
    assert f"today's {role} passes none" in project.red["words.baseline"]


def test_an_update_that_is_stopped_before_its_draws_records_nothing(project, model):
    model(3, repeatable=False)
    project.write("test_words.py", TEST + "    assert outcome.task.id != 'T02'")
    project.record("-x")
    assert "stopped before" in project.red["words.update"]
    assert not project.baseline.exists()


@pytest.mark.parametrize("scope", ["function", "session"])
def test_runs_are_drawn_while_the_fixture_that_serves_the_model_stands(
    project, model, monkeypatch, scope
):
    model(3, repeatable=False)
    monkeypatch.setenv("DOWN", "refused")
    project.write(
        "conftest.py",
        f"import os, pytest\n@pytest.fixture(autouse=True, scope='{scope}')\ndef server():\n"
        "    os.environ['DOWN'] = ''\n    yield\n    os.environ['DOWN'] = 'refused'",
    )
    assert project.record().ret == project.run().ret == 0
    assert len(project.rows) > 3


def test_drawn_runs_count_against_no_tests_timeout(project, model):
    model(1, repeatable=False)
    project.edit("model.py", '    if kind == "luck"', '    time.sleep(0.2)\n    if kind == "luck"')
    assert project.spawn("--gigachad-update", "--timeout=3").ret == 0
    assert len(project.rows) >= 20


def test_a_model_that_is_no_longer_noisy_needs_no_more_runs(project, model):
    model(3, repeatable=False)
    project.record()
    assert len(project.rows) > 3
    model(3)
    assert project.record().ret == 0


def test_a_green_says_where_noise_could_hide_a_loss(project, model):
    model(["luck"] * 10, "[gates.words]\nmax_runs = 3", repeatable=False)
    project.record()
    assert project.run().ret == 0
    assert "could hide a loss" in project.gates["words.pass_rate"]["detail"]


def test_limits_on_an_unscored_suite_are_not_ignored(project):
    project.configure("scored = false\n[gates.words]\npass_floor = 0.9")
    assert project.run().ret == 1
    assert list(project.red) == ["words.scored"]


@pytest.mark.parametrize(
    ("old", "new"), [('"runs": [0]', '"runs": [7]'), ('["organ"]', '["missing"]')]
)
def test_a_baseline_that_would_leave_a_lost_task_unpaired(project, model, old, new):
    lose = model(3)
    project.record()
    project.baseline.write_text(project.baseline.read_text().replace(old, new, 1))
    lose(1)
    assert project.run().ret == 1
    assert "T00" in project.red["words.baseline"]


def test_the_fallback_cannot_hold_up_a_must_pass_suite(project, model):
    lose = model(4, "must_pass = true", policy="escalate")
    project.edit("model.py", '_answer("fallback", request)', '_answer("organ", request)')
    project.record()
    lose(4)
    assert project.run().ret == 1
    assert list(project.red) == ["words.organ_pass_rate"]


def test_copies_of_one_task_do_not_dilute_a_loss(project, model):
    lose = model(10)
    copies = "".join(json.dumps({"id": f"C{n}", "input": "9 organ"}) + "\n" for n in range(90))
    project.write("words.jsonl", (project.root / "words.jsonl").read_text() + copies)
    project.record()
    lose(5)
    project.run()
    assert "100.0% -> 50.0% on 10 tasks" in project.red["words.pass_rate"]


def test_added_tasks_need_an_update(project):
    project.record()
    project.tasks(["organ"] * 3 + ["never"] * 25)
    project.run()
    assert "25 tasks not in the baseline" in project.red["words.tasks"]


def test_changed_keys_are_noticed_in_a_partial_run(project):
    project.record()
    project.edit("words.jsonl", '"1 organ"', '"1 organ", "expected": {"word": "7"}')
    assert project.run("-k", "not T02").ret == 1
    assert "changed: T01" in project.red["words.tasks"]


@pytest.mark.parametrize(
    "test", ["import pytest\n@pytest.mark.words\ndef test_word(): pass", "def test_other(): pass"]
)
@pytest.mark.parametrize("workers", [0, 1])
def test_a_suite_that_no_test_runs(project, test, workers):
    project.write("test_words.py", test)
    assert "takes the `outcome` fixture" in refusal(project.run(f"-n{workers}"))


@pytest.mark.parametrize("words", [["-m", "words"], []])
def test_last_failed_runs_the_suite_whose_gate_failed(project, model, words):
    lose = model(10)
    project.record()
    lose(3)
    project.write("test_words.py", TEST + "    assert outcome.task.id != 'T09'")
    assert project.run().ret == 1
    project.write("test_words.py", TEST)
    assert project.pytest("--lf", *words).ret == 1
    lose(0)
    assert project.pytest("--lf", *words).ret == 0


def test_one_hung_call_costs_one_result(project):
    project.tasks(["organ"] * 6)
    project.edit(
        "model.py",
        '    if kind == "luck"',
        "    time.sleep(600 * (number == '2'))\n    if kind == \"luck\"",
    )
    project.spawn("--timeout=5")
    assert [row["code"] for row in project.rows] == ["ok", "ok", "error", "ok", "ok", "ok"]


def test_generation_goes_on_after_a_test_is_interrupted(project):
    check = (
        "seen = []\ndef check(output):\n    seen.append(1)\n"
        "    if len(seen) == 2: raise BaseException('Timeout')"
    )
    project.write("own.py", check)
    project.configure("", "match =", 'verifier = "own:check"\nmatch =')
    project.record()
    assert [row["code"] for row in project.rows] == ["ok"] * 3
    assert list(project.red) == ["words.asserts"]


def test_a_test_that_passes_when_run_again_is_not_red(project):
    project.write(
        "test_words.py", TEST + "    tries.append(1)\n    assert len(tries) > 1\ntries = []"
    )
    assert project.record("--reruns=1").ret == 0


def test_a_miss_in_a_subtest_is_a_miss(project):
    project.tasks(["organ", "never"])
    test = TEST.replace("(outcome)", "(outcome, subtests)")
    project.write(
        "test_words.py", test.replace("outcome.check()", "with subtests.test(): outcome.check()")
    )
    assert project.record().ret == 0


CHECK = "def check(output):\n    assert {}"


def test_a_loosened_check_cannot_hide_a_loss(project):
    def run(rule, *answers):
        project.write("own.py", CHECK.format(rule))
        project.write(
            "said.py",
            f"def model(request): return {answers!r}[int(request.task[0])]\n"
            "model.repeatable = True",
        )
        return project.run(*["--gigachad-update"] * (rule == "output == 'good'")).ret

    project.configure("", "model:small", "said:model")
    project.edit("gigachad.toml", "schema =", 'verifier = "own:check"\n#')
    project.edit("gigachad.toml", '"escalate"', '"organ_only"')
    assert run("output == 'good'", "good", "good", "fair") == 0
    assert run("output != 'bad'", "good", "good", "fair") == 0
    assert run("output != 'bad'", "good", "bad", "fair") == 1
    assert "100.0% -> 66.7%" in project.red["words.pass_rate"]
    assert run("output == 'fair'", "good", "good", "fair") == 0
    assert run("False", "bad", "bad", "bad") == 1
    assert "pass none of the baseline's answers" in project.red["words.baseline"]


@pytest.mark.parametrize(
    "trial",
    [
        ["--gigachad-runs=2", "--gigachad-tasks=words=few.jsonl"],
        ["--gigachad-runs=2", "--gigachad-policy=pick"],
        ["--gigachad-runs=2", "--gigachad-seed=1"],
        [],
    ],
)
def test_a_trial_does_not_replace_the_baseline(project, trial):
    project.record("--gigachad-runs=2")
    project.tasks(["organ"], "few.jsonl")
    before = project.baseline.read_bytes()
    assert project.record(*trial).ret == 1
    assert project.baseline.read_bytes() == before


def test_a_run_below_its_floor_does_not_replace_the_baseline(project, model):
    lose = model(4, "[gates.words]\npass_floor = 0.9")
    project.record()
    before = project.baseline.read_bytes()
    lose(2)
    assert project.record().ret == 1
    assert project.baseline.read_bytes() == before


def test_a_baseline_shows_its_prompts_and_answers(project):
    project.tasks(["shim"])
    project.record()
    lines = [line.strip() for line in project.baseline.read_text().splitlines()]
    assert '"prompt": "Reply with the number.",' in lines
    assert """{"by": "organ", "text": "{'word': '0',}"},""" in lines


def test_a_folder_that_is_in_use_is_refused(project):
    project.record()
    before = (project.out / "trace.jsonl").read_bytes()
    with FileLock(project.out / ".gigachad.lock"):
        assert "another run is writing" in refusal(project.spawn())
    assert (project.out / "trace.jsonl").read_bytes() == before


@pytest.mark.parametrize("out", ["out", "."])
def test_results_stay_out_of_git_and_nothing_else_does(project, out):
    project.run(f"--gigachad-out={out}", "-p", "no:cacheprovider")
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert "words.jsonl" in seen
    assert not any(name in seen for name in ("trace.jsonl", "summary", "report.html", ".lock"))


def test_no_secret_is_stored(project, model, monkeypatch):
    model(2)
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--db-password')")
    monkeypatch.setenv("SHOP_API_KEY", "key-of-the-shop")
    monkeypatch.setenv(
        "DOWN", "key-of-the-shop, Bearer other.key.here at http://me:open-sesame@host/"
    )
    assert project.run("--db-password=hunter22").ret == 1
    stored = "".join(path.read_text() for path in project.out.iterdir())
    assert "[SHOP_API_KEY]" in stored
    assert not any(word in stored for word in ("hunter22", "key-of", "other.key", "sesame"))


def test_a_fallbacks_address_is_not_committed(project):
    project.configure("", "python:model:large", "openai:big@http://127.0.0.1:9/v1")
    assert project.record().ret == 0
    assert "127.0.0.1" not in project.baseline.read_text()
