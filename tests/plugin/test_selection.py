import signal

import pytest

from projects import MIXED, TEST, refusal
from pytest_gigachad.marker_expression import asked_for


@pytest.mark.parametrize("policy", ["pick", "escalate"])
def test_k_gives_the_rows_of_the_full_run(project, policy):
    project.tasks(MIXED)
    options = ["--gigachad-runs=3", f"--gigachad-policy={policy}"]
    project.record(*options)
    full = [row for row in project.rows if row["task"] == "T05"]
    project.log()
    assert project.run(*options, "-k", "T05-run2").ret == 0
    assert project.rows == full
    assert {task for _, task, _ in project.log()} == {"5 luck"}
    assert project.summary["suites"]["words"]["partial"]


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["."],
        ["-m", "not words"],
        ["-m", "not audit"],
        ["-m", "words", "--collect-only"],
        ["-m", "words", "--collect-only", "-n2"],
        ["-m", "words", "--setup-plan"],
        ["-m", "words", "-k", "plain"],
        ["--help"],
    ],
)
def test_no_model_is_loaded_and_nothing_is_written(project, words):
    project.write("model.py", "raise RuntimeError('loaded')")
    project.write(
        "test_plain.py",
        "@__import__('pytest').mark.parametrize('outcome', [1])\ndef test(outcome): pass",
    )
    assert project.pytest(*words).ret in (0, 5)
    assert not (project.root / "reports").exists()


@pytest.mark.parametrize(
    ("expression", "asked"),
    [
        ("a or b", {"a": False, "b": False}),
        ("not a and b", {"b": False}),
        ("not (a or not b) and c", {"b": False, "c": False}),
        ("not(a) or(not not b)", {"b": False}),
        ("a(x=')') or not b(y=1) or note(z=2)", {"a": True, "note": True}),
        (")) a", {"a": False}),
    ],
)
def test_the_markers_that_an_expression_asks_for(expression, asked):
    assert asked_for(expression) == asked


def test_a_selection_that_leaves_out_what_it_names_is_refused(project):
    project.configure('[suites.other]\ntasks = "words.jsonl"')
    project.write("test_plain.py", "import pytest\n@pytest.mark.fuzz\ndef test(): pass")
    assert "other was asked" in refusal(project.run("-m", "not audit and (words or other)"))
    assert "gives words arguments" in refusal(project.run("-m", "fuzz or words(id='T01')"))
    assert "matches none" in refusal(project.pytest("--gigachad-where=id=T99"))


def test_a_bare_run_says_what_it_left_out(project):
    project.pytest().stdout.fnmatch_lines(["*select them with -m: words"])


@pytest.mark.parametrize(
    "words", [["test_words.py"], ["--gigachad-runs=1"], ["test_words.py", "-m", "not bench"]]
)
def test_a_path_or_an_option_also_selects(project, words):
    project.pytest(*words)
    assert len(project.log()) == 3
    [folder] = (project.root / "reports" / "runs").iterdir()
    names = {"trace.jsonl", "summary.json", "summary.md", "report.html"}
    assert {path.name for path in folder.glob("[!.]*")} == names


def test_the_project_is_found_from_any_path_given(project, tmp_path, monkeypatch):
    (tmp_path / "test_plain.py").write_text("def test(): pass")
    monkeypatch.chdir(tmp_path)
    project.run("--noconftest", "test_plain.py", project.root)
    assert len(project.log()) == 3


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_a_suite_that_is_asked_for_and_marked_to_skip_is_red_and_loads_no_model(project, workers):
    project.write("test_words.py", TEST + "pytestmark = pytest.mark.skipif(True, reason='no GPU')")
    result = project.run(*workers)
    result.assert_outcomes(skipped=3, failed=1)
    result.stdout.fnmatch_lines(["*gates::words.skipped*"])
    assert result.ret == 1
    assert not project.log()


def test_a_skipped_suite_is_red_beside_a_green_one_unless_it_was_not_asked_for(project):
    project.write(
        "test_other.py",
        "import pytest\n@pytest.mark.skip\n@pytest.mark.gigachad('other')\n"
        "def test_other(grade): grade('a', expected='a')",
    )
    assert project.record().ret == 0
    assert project.run("-m", "words or other").ret == 1
    assert list(project.red) == ["other.skipped"]
    assert project.run("-m", "words or other", "-k", "not test_other").ret == 0
    assert project.run("-m", "words or other", "--collect-only").ret == 0


def test_a_test_that_skips_itself_stays_in_the_rates(project):
    project.tasks(["organ", "never"])
    project.write("test_words.py", TEST.replace("outcome.check()", "outcome.ok or pytest.skip()"))
    project.run()
    assert [row["ok"] for row in project.rows] == [True, False]


def test_two_tests_of_one_suite_share_its_results(project):
    project.write("test_again.py", TEST)
    assert project.record().ret == 0
    assert len(project.log()) == len(project.rows) == 3


def test_a_broken_suite_matters_only_when_selected(project):
    project.configure('[suites.other]\ntasks = "absent.jsonl"')
    project.write("test_other.py", TEST.replace("words", "other"))
    assert project.record().ret == 0
    assert project.run("-m", "other").ret == pytest.ExitCode.USAGE_ERROR


def test_other_tasks_can_be_given(project):
    project.tasks(["shim"], "~mine.jsonl")
    project.run("--gigachad-tasks=words=~mine.jsonl")
    assert [row["resolved_by"] for row in project.rows] == ["shim"]


def test_x_stops_generating(project):
    project.tasks(["organ", "error", *["organ"] * 30])
    assert project.record("-x").ret == 1
    assert len(project.log()) == 2
    assert "never arrived" in project.red["words.missing"]
    assert not (project.root / "baselines").exists()


@pytest.mark.parametrize("workers", [0, 2])
def test_ctrl_c_does_not_wait_for_the_model_and_keeps_what_was_done(project, workers):
    result = project.spawn(
        f"-n{workers}",
        env={"INTERRUPT_AT": "3"},
        # A job in a shell's background ignores this signal, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert [row["code"] for row in project.rows] == ["ok", "ok", "missing"]
