"""An outsider's project: checks steer, scorers score, and nothing of the lab's acts unasked."""

import json

import pytest

from projects import TEST, refusal

PLAIN = """\
[profiles.default]
model = "python:model:small"

[organs.own]
prompt = "Answer."
{organ}

[suites.words]
tasks = "words.jsonl"
route = "own"
{suite}
"""
OBJECT = 'schema = { type = "object" }'


def declare(project, *rows, organ="", suite="", code=""):
    """Each row is what the model says, and the task's other columns."""
    project.write("gigachad.toml", PLAIN.format(organ=organ, suite=suite))
    project.write("own.py", code)
    lines = (
        json.dumps({"id": f"T{n}", "input": f"{n} say {said}"} | columns) + "\n"
        for n, (said, columns) in enumerate(rows)
    )
    project.write("words.jsonl", "".join(lines))


def passes(project, *words):
    project.record(*words)
    return [row["ok"] for row in project.rows]


def test_naming_the_key_in_a_message_passes_nothing(project):
    code = "def check(output, task):\n    assert output, f'wanted {task.expected}'"
    declare(project, ("Oslo", {"expected": "Lima"}), organ='verifier = "own:check"', code=code)
    assert passes(project) == [False]
    assert project.rows[0]["checked"]


@pytest.mark.parametrize(
    "body",
    [
        "return task.expected in (None, output)",
        "return getattr(task, 'tests', None) is None",
        "try: task['expected']\n    except Exception: pass",
    ],
)
@pytest.mark.parametrize("workers", [0, 1])
def test_a_check_that_touches_the_key_stops_the_run_with_the_upgrade_step(project, body, workers):
    code = f"def check(output, task):\n    {body}"
    declare(project, ("Oslo", {"expected": "Oslo"}), organ='verifier = "own:check"', code=code)
    result = project.record(f"-n{workers}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert 'scorers = ["own:check"]' in result.stdout.str() + result.stderr.str()
    assert not (project.root / "baselines").exists()


def test_a_check_sees_no_column_that_holds_an_answer(project):
    code = "def check(output, task):\n    assert (task.output, task.extra) == (None, {'tier': 1})"
    row = {"output": "Oslo", "expect_text": "Oslo", "tier": 1}
    declare(project, ("Oslo", row), organ='verifier = "own:check"', code=code)
    assert passes(project) == [True]


ASSERTS = """
from functools import partial
def shorter(output, limit):
    assert len(output) < limit
check = partial(shorter, limit=5)
"""


def test_a_function_that_returns_none_has_passed(project):
    declare(project, ("Oslo", {}), ("Nairobi", {}), organ='verifier = "own:check"', code=ASSERTS)
    assert passes(project) == [True, False]


@pytest.mark.parametrize(
    "where", [{"organ": 'verifier = "own:check"'}, {"suite": 'scorers = ["own:check"]'}]
)
def test_asserts_that_python_would_remove_are_refused(project, where):
    declare(project, ("Nairobi", {}), code=ASSERTS, **where)
    assert "PYTHONOPTIMIZE" in refusal(project.spawn(env={"PYTHONOPTIMIZE": "1"}))
    assert not project.log()


@pytest.mark.parametrize("name", ["acceptance", "rescue"])
def test_an_output_column_stands_in_only_where_the_suite_says_so(project, name):
    project.configure("", "suites.words", f"suites.{name}")
    project.write("test_words.py", TEST.replace("words", name))
    project.tasks(["error"] * 3, output='{"word": "0"}')
    assert project.pytest("-m", name, "--gigachad-update").ret == 1
    project.configure("recorded_answers = true", "suites.words", f"suites.{name}")
    assert project.pytest("-m", name, "--gigachad-update").ret == 0


@pytest.mark.parametrize(
    ("key", "organ"),
    [
        ({"status": "TODO"}, OBJECT),
        ({"type": "string"}, OBJECT),
        (
            {"city": "Port Vila", "zone": "Efate"},
            OBJECT + '\nexamples = [{ input = "Port Vila, Efate",'
            ' output = { city = "Port Vila", zone = "Efate" } }]',
        ),
    ],
)
def test_an_answer_that_equals_its_key_passes_and_is_not_repaired(project, key, organ):
    declare(project, ("", {"expected": key}), organ=organ, suite='policy = "escalate"')
    project.write(
        "model.py", f"def small(request): return {json.dumps(key)!r}\nsmall.repeatable = True"
    )
    assert passes(project) == [True]
    assert {(row["checked"], row["calls"]) for row in project.rows} == {(True, 1)}


@pytest.mark.parametrize(
    ("said", "leaks"),
    [
        ("<s>$20</s> $15", []),
        ('<s class="old">1</s>', []),
        ("### Response: 200", []),
        ("$15</s>", ["</s>"]),
    ],
)
def test_markup_is_no_leak(project, said, leaks):
    declare(project, (said, {"expected": said}))
    project.write("words.jsonl", json.dumps({"input": "Price?", "expected": said}))
    project.write("model.py", f"def small(request): return {said!r}")
    assert project.record().ret == bool(leaks)
    assert project.rows[0]["leaks"] == leaks


def test_by_default_the_model_is_asked_once_and_that_is_the_rate(project):
    project.configure("", 'policy = "escalate"\n', "")
    project.tasks(["organ", "shim", "wound", "fallback"])
    assert passes(project) == [True, False, False, False]
    assert [stage for stage, *_ in project.log()] == ["organ"] * 4


def test_a_better_organ_that_leaves_only_hard_tasks_is_green(project):
    project.tasks(["wound"] * 6 + ["never"] * 3 + ["organ"] * 21)
    assert project.record().ret == 0
    better = (
        (project.root / "model.py")
        .read_text()
        .replace(
            '    if kind == "luck"',
            "    kind = kind.replace('wound', 'organ')\n    if kind == \"luck\"",
        )
    )
    project.write("model.py", better)
    assert project.run().ret == 0
    assert project.summary["suites"]["words"]["rescue"]["rate"] == 0


@pytest.mark.parametrize(
    "varied",
    [
        "@pytest.fixture(params=[1, 2], autouse=True)\ndef mode(request): pass\n",
        "@pytest.fixture(autouse=True)\ndef mode(size): pass\n"
        "pytestmark = pytest.mark.parametrize('size', [1, 2])\n",
    ],
)
def test_a_fixture_with_variants_cannot_share_one_call(project, varied):
    project.write("test_words.py", TEST + varied)
    assert "`llm` and `grade`" in refusal(project.record())


def test_a_plain_argument_may_vary(project):
    test = TEST.replace("(outcome)", "(outcome, size)")
    project.write("test_words.py", test + "pytestmark = pytest.mark.parametrize('size', [1, 2])")
    assert project.record().ret == 0


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ('route = "chat"', "has no fallback"),
        ("fallback = false", "no route matches"),
        ('route = "own"', "nothing would judge"),
    ],
)
def test_a_suite_that_could_measure_nothing_is_a_config_error(project, route, cause):
    declare(project, ("Oslo", {}))
    text = (project.root / "gigachad.toml").read_text().replace('route = "own"', route)
    project.write(
        "gigachad.toml", text.replace('model = "python', 'fallback = "none"\nmodel = "python')
    )
    assert cause in refusal(project.record())
    assert not project.out.exists()


def test_results_name_the_model_that_answered(project):
    project.configure("", "match =", 'model = "python:model:smaller"\nmatch =')
    project.tasks(["organ", "fallback"])
    result = project.record()
    baseline = json.loads((project.root / "baselines/default/words.json").read_text())
    named = {
        project.summary["model"],
        project.summary["suites"]["words"]["model"],
        baseline["model"],
    }
    assert named == {"python:model:smaller"}
    assert [row["model"] for row in project.rows] == ["python:model:smaller", "python:model:large"]
    result.stdout.fnmatch_lines(["words: 2 tasks*python:model:smaller"])


def test_the_first_scorer_decides_and_all_are_reported(project):
    code = "def brevity(output, task):\n    return len(task['expected']) / len(output)"
    rows = [("Oslo", {"expected": "Oslo"}), ("Lima now", {"expected": "Lima"})]
    declare(project, *rows, suite='scorers = ["exact", "own:brevity"]', code=code)
    assert passes(project) == [True, False]
    assert project.rows[1]["scores"] == {"exact": 0, "own:brevity": 0.5}
    assert project.summary["suites"]["words"]["metrics"]["own:brevity"]["value"] == 0.75


def test_a_scorer_never_steers_a_repair(project):
    declare(
        project, ('{"n": 1}', {"expected": {"n": 2}}), organ=OBJECT, suite='policy = "escalate"'
    )
    project.record().stdout.fnmatch_lines(["1 of the 1 answer that passed the check were wrong"])
    assert len(project.log()) == 1


@pytest.mark.parametrize("returned", ["2", "float('nan')", "'yes'"])
def test_a_scorer_that_returns_no_score_is_an_error(project, returned):
    code = f"def broken(output): return {returned}"
    declare(project, ("Oslo", {}), suite='scorers = ["own:broken"]', code=code)
    assert project.record().ret == 1
    assert "own:broken returned" in project.red["words.errors"]


def test_a_comment_changes_no_fingerprint_and_a_diagnosis_does(project):
    def changed(more="", code="def check(output): return True"):
        project.write("own.py", code)
        project.configure(more, "match =", 'verifier = "own:check"\nmatch =')
        project.record()
        return project.summary["comparisons"].get("words", {}).get("changed")

    changed()
    assert changed(code="# Lenient.\ndef check(output):\n    return True\n") == []
    assert changed(code="def check(output): return bool(output)") == ["echo.verifier"]
    changed()
    assert changed('[organs.wound.diagnoses]\nempty = "Say more."') == ["wound.prompt"]


def test_hooks_add_gates_and_see_the_summary(project):
    project.write(
        "conftest.py",
        "import gigachad, pathlib\n"
        "def pytest_gigachad_gates(summary):\n"
        "    yield gigachad.Gate('rows', 'fail', f\"{len(summary['rows'])} rows\")\n"
        "def pytest_gigachad_summary(summary):\n"
        "    pathlib.Path('seen').write_text(summary['gates'][-1]['name'])",
    )
    assert project.record().ret == 1
    assert (project.red, (project.root / "seen").read_text()) == ({"rows": "3 rows"}, "rows")
    project.write("conftest.py", "def pytest_gigachad_gates(summary): return [1 / 0]")
    assert project.run().ret == 1
    assert "ZeroDivisionError" in project.red["pytest_gigachad_gates"]


def test_tasks_are_selected_by_a_column(project):
    declare(project, *[("Oslo", {"expected": "Oslo", "language": each}) for each in ("de", "en")])
    project.record()
    assert project.run("--gigachad-where=language=de").ret == 0
    assert [row["task"] for row in project.rows] == ["T0"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("pytest.fail('no good')", "rejected"),
        ("with pytest.raises(KeyError): pass", "rejected"),
        ("pytest.skip('later')", "error"),
        ("pytest.xfail('later')", "error"),
    ],
)
def test_a_function_may_use_pytests_own_ways_to_fail(project, body, code):
    project.write("own.py", f"import pytest\ndef judge(output):\n    {body}")
    project.configure('scorers = ["own:judge"]')
    assert project.record().ret == (code == "error")
    assert {row["code"] for row in project.rows} == {code}


def test_a_misspelt_column_is_an_error_and_no_baseline_of_misses(project):
    project.write("own.py", "def judge(output, task): return task['keywrod'] in output")
    project.tasks(["organ"], keyword="word")
    project.configure('scorers = ["own:judge"]')
    assert project.record().ret == 1
    assert "'keywrod' (line 1): the task has no such column" in project.red["words.errors"]


def test_a_check_that_hangs_costs_one_result(project):
    project.write("own.py", "import time\ndef check(output): time.sleep(600 * ('1' in output))")
    project.configure("", "match =", 'verifier = "own:check"\nmatch =')
    assert project.spawn("--timeout=4").ret == 1
    assert [row["code"] for row in project.rows] == ["ok", "error", "ok"]


def test_a_leak_finder_that_breaks_is_an_error(project):
    project.write("own.py", "def leaks(*arguments): 1 / 0")
    project.configure("", "match =", 'leaks = "own:leaks"\nmatch =')
    assert project.record().ret == 1
    assert "own:leaks raised ZeroDivisionError" in project.red["words.errors"]


def test_a_marker_from_a_column_that_the_model_was_shown_is_no_leak(project):
    project.tasks(["say [INST]"], passage="Llama's turns open with [INST].", expected="[INST]")
    project.edit("words.jsonl", "say [INST]", r"say \\x5bINST]")
    project.configure("", "schema =", 'template = "{passage} {input}"\n#')
    assert project.record().ret == 0
    assert project.rows[0]["ok"]
