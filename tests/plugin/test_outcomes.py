"""What a test, the terminal and a JUnit file make of a result."""

import re
from xml.etree import ElementTree

import pytest

from projects import TEST

HOSTILE = r"say \ud800 \x1b[2J \x00\x07 \u202e caf\xe9"


def test_a_miss_is_an_xfail_that_shows_its_reason_and_output(project):
    project.tasks(["organ", "never"])
    result = project.record("-rx")
    assert (result.ret, result.parseoutcomes()["xfailed"]) == (0, 1)
    result.stdout.fnmatch_lines(["XFAIL*T01-run0*invalid_json: *", "output: no idea"])


def test_a_test_that_forgets_to_check_still_misses(project):
    project.tasks(["never"])
    project.write("test_words.py", TEST.replace("outcome.check()", "pass"))
    assert project.record().parseoutcomes()["xfailed"] == 1


def test_a_users_own_assert_is_red(project):
    project.tasks(["organ", "shim", "never"])
    project.write("test_words.py", TEST + "    assert outcome.value['word'] == '0', 'not zero'")
    result = project.record()
    assert result.ret == 1
    assert list(project.red) == ["words.asserts"]
    assert "1 test failed: T01 run 0 (AssertionError: not zero" in project.red["words.asserts"]


def test_must_pass_is_red_case_by_case_unless_the_failure_is_known(project):
    project.tasks(["organ", "never"])
    project.configure("must_pass = true")
    result = project.record()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["FAILED test_words.py::test_word[[]T01-run0]*"])
    assert list(project.red) == ["words.must_pass"]
    known = 'must_pass = true\n[profiles.default.known_failures]\nwords = ["T01"]'
    project.configure(known)
    result = project.run("-rx")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["XFAIL*known failure*"])
    project.tasks(["organ", "error"])
    assert project.run().ret == 1


def test_outcome_needs_a_suite(project):
    project.write("test_words.py", "def test_it(outcome): pass")
    project.pytest().stdout.fnmatch_lines(["mark this test with a suite*(words)"])


def test_gates_are_in_the_junit_file_and_decide_the_exit_status(project):
    project.tasks(["organ", *["never"] * 3])
    project.configure("[gates.words]\nrescue_floor = 0.3")
    assert project.record("--junitxml=junit.xml").ret == 1
    cases = ElementTree.parse(project.root / "junit.xml").findall(".//testcase[@classname='gates']")
    tags = {"pass": [], "fail": ["failure"], "not_judged": ["skipped"]}
    assert {case.get("name"): [child.tag for child in case] for case in cases} == {
        name: tags[gate["status"]] for name, gate in project.gates.items()
    }
    assert {gate["status"] for gate in project.gates.values()} == tags.keys()


@pytest.mark.parametrize("workers", [0, 1])
def test_any_output_is_kept_whole_and_shown_as_text(project, workers):
    project.tasks([HOSTILE, HOSTILE, "say " + "long " * 40_000])
    body = (
        "record_property('gigachad_report', outcome.final[:20])\n"
        "    assert outcome.task.id != 'T01', outcome.final"
    )
    test = TEST.replace("outcome.check()", body).replace("(outcome)", "(outcome, record_property)")
    project.write("test_words.py", test)
    result = project.record("-ra", "--junitxml=junit.xml", f"-n{workers}")
    assert result.ret == 1
    assert result.parseoutcomes()["xfailed"] == 2
    finals = ["\ud800 \x1b[2J \x00\x07 \u202e café"] * 2 + ["long " * 40_000]
    assert [row["final"] for row in project.rows] == finals
    assert [n.output for n in project.trace.nodes.values() if n.stage == "organ"] == finals
    assert (project.out / "trace.jsonl").read_bytes().isascii()
    assert not re.search("[\x00\x07\x1b\u202e]", result.stdout.str())
    assert r"\ud800 \x1b[2J" in result.stdout.str()
    ElementTree.parse(project.root / "junit.xml")


@pytest.mark.parametrize("words", [[], ["-q"], ["-v"]])
def test_the_percentage_never_falls_and_ends_its_line(project, words):
    lines = project.record(*words).outlines
    shown = [match for line in lines for match in re.finditer(r"\[ *(\d+)%\](.*)", line)]
    percentages = [int(match[1]) for match in shown]
    assert percentages == sorted(percentages)
    assert percentages[-1] == 100
    assert not any(match[2] for match in shown)


def test_progress_in_a_log_has_lines_of_its_own(project):
    project.write(
        "conftest.py",
        "import itertools, types\nfrom gigachad.core import progress\n"
        "clock = itertools.count(10**12, 60)\n"
        "progress.time = types.SimpleNamespace(monotonic=lambda: next(clock))",
    )
    lines = [line for line in project.spawn().outlines if " of 3 results" in line]
    assert lines[:3] == [f"gigachad: words: {n} of 3 results" for n in (1, 2, 3)]


@pytest.mark.parametrize("plugin", ["xdist", "cacheprovider", "terminal", "junitxml"])
def test_no_other_plugin_is_needed(project, plugin):
    assert project.record("-p", f"no:{plugin}").ret == 0
    assert len(project.rows) == 3


def test_one_task_under_four_ids_is_rescued_once(project):
    project.tasks(["wound"] * 4, input="1 wound")
    project.configure("[gates.words]\nrescue_floor = 0.3")
    result = project.record()
    suite = project.summary["suites"]["words"]
    assert (suite["runs"][0]["total"], suite["pass_rate"]["tasks"]) == (4, 1)
    assert (suite["rescue"]["tasks_attempted"], suite["rescue"]["tasks_rescued"]) == (1, 1)
    assert project.gates["words.rescue_rate"]["status"] == "not_judged"
    result.stdout.fnmatch_lines(["3 repeats under another id*"])


def test_a_recorded_failure_that_passes_as_it_stands_is_pointed_out(project):
    project.configure("recorded_answers = true", "suites.words", "suites.rescue")
    project.write(
        "test_words.py", "import pytest\n@pytest.mark.rescue\ndef test_it(outcome): pass\n"
    )
    project.tasks(["never"], output='{"word": "0"}')
    result = project.pytest("-m", "rescue", "--gigachad-update")
    result.stdout.fnmatch_lines(["not a test of repair: 1 recorded answer already passing"])


def test_a_run_says_which_columns_it_used(project):
    project.write("words.jsonl", '{"question": "1 organ", "target": {"word": "1"}}')
    project.record().stdout.fnmatch_lines(
        ["1 task, input from `question`; 1 with a key, from*target*"]
    )
