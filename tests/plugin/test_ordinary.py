"""Ordinary tests, with `llm` and `grade`."""

import json

import pytest

from invoice_project import gigachad
from projects import refusal

CONFIG = '[profiles.default]\nmodel = "python:shop:model"\n'
MODEL = """
import json, os, random, time

def model(request):
    with open("calls.log", "a") as log:
        log.write(json.dumps([os.getpid(), request.task]) + "\\n")
    if request.task == os.environ.get("FAIL_ON"):
        raise ConnectionError("down")
    if request.tools and request.messages[-1]["role"] != "tool":
        return '<tool_call>{"name": "stock", "arguments": {"item": "nails"}}</tool_call>'
    if request.schema:
        return json.dumps({"keys": sorted(request.schema)})
    if "Mumble" in request.messages[0]["content"]:
        return "mumble"
    miss = float(os.environ.get("MISS", 0))
    if random.Random(f"{request.seed}{miss}").random() < miss:
        return "no"
    return "<think>Hm.</think>" + request.messages[-1]["content"].upper()

model.repeatable = "MISS" not in os.environ
"""
TEST = """
import pytest

PROMPT = "Shout."

@pytest.fixture(scope="module")
def app(llm):
    return lambda text: llm(llm(text, system=PROMPT).text + "!")

@pytest.mark.gigachad("support")
@pytest.mark.parametrize("word", [f"w{n}" for n in range(6)])
def test_reply(word, app, grade):
    grade(app(word), expected=word.upper() + "!", size=len(word))
"""


@pytest.fixture(autouse=True)
def shop(project):
    project.write("gigachad.toml", CONFIG)
    project.write("shop.py", MODEL)
    project.write("test_words.py", TEST)


def run(project, *words):
    return project.pytest("-m", "support", "--gigachad-out=out", *words)


def record(project, *words):
    return run(project, "--gigachad-update", *words)


def write_test(project, body, arguments="llm, grade", head=""):
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    marked = f'@pytest.mark.gigachad("support")\ndef test_it({arguments}):\n{lines}'
    project.write("test_words.py", f"import pytest\n{head}\n{marked}")


@pytest.mark.parametrize("workers", [0, 2])
def test_it_gets_a_trace_a_baseline_and_gates(project, workers):
    assert run(project, f"-n{workers}").ret == 1
    assert list(project.red) == ["support.baseline"]
    assert record(project, f"-n{workers}").ret == run(project, "--gigachad-runs=2").ret == 0
    assert [(row["task"], row["calls"]) for row in project.rows[:2]] == [
        ("test_words.py::test_reply[w0]", 2)
    ] * 2
    outputs = [
        n.output for n in project.trace.nodes.values() if n.task.endswith("[w0]") and not n.run
    ]
    assert outputs == ["<think>Hm.</think>W0", "<think>Hm.</think>W0!"]
    project.edit("test_words.py", "Shout.", "Mumble.")
    result = run(project, f"-n{workers}")
    assert (result.ret, result.parseoutcomes()["xfailed"]) == (1, 6)
    assert "changed: tests.prompt" in project.red["support.pass_rate"]


def test_workers_share_one_model(project):
    record(project, "-n2", "--dist=loadgroup")
    assert len({process for process, _ in project.log()}) == 1


def test_a_bare_run_loads_no_model(project):
    project.pytest().stdout.fnmatch_lines(["*select them with -m: support"])
    assert not project.log()


def test_a_deleted_test_is_red_and_one_that_is_left_out_is_not(project):
    record(project)
    assert run(project, "-k", "w1").ret == run(project, "test_words.py::test_reply[w2]").ret == 0
    assert project.summary["suites"]["support"]["partial"]
    assert record(project, "-k", "w1").ret == 0
    project.edit("test_words.py", "range(6)", "range(5)")
    assert run(project).ret == 1
    assert "vanished: test_words.py::test_reply[w5]" in project.red["support.tasks"]


@pytest.mark.parametrize("ending", ["pytest.skip()", "pytest.xfail()", "1 / 0"])
def test_a_test_that_ends_before_it_grades_stays_in_the_rates(project, ending):
    record(project)
    project.edit("test_words.py", "    grade(", f"    word == 'w3' and {ending}\n    grade(")
    assert run(project).ret == 1
    assert project.summary["suites"]["support"]["runs"][0]["total"] == 6
    assert "support.errors" in project.red


def test_an_error_that_the_application_swallows_is_still_an_error(project, monkeypatch):
    monkeypatch.setenv("FAIL_ON", "hi")
    write_test(project, "try: llm('hi')\nexcept Exception: pass\ngrade('sorry', expected='sorry')")
    assert record(project).ret == 1
    assert "down" in project.red["support.errors"]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_noisy_model_is_run_until_the_gates_decide(project, monkeypatch, workers):
    project.edit("test_words.py", "range(6)", "range(20)")
    monkeypatch.setenv("MISS", "0.02")
    assert record(project, f"-n{workers}").ret == 0
    assert len(project.summary["suites"]["support"]["runs"]) >= 3
    monkeypatch.setenv("MISS", "0.15")
    assert run(project, f"-n{workers}").ret == 1
    assert len(project.summary["suites"]["support"]["runs"]) >= 2


def test_a_loosened_scorer_is_applied_to_the_baseline_too(project):
    body = "for word in 'abc':\n    grade(llm(word + {!r}), scorer=lambda output: output in {!r})"
    write_test(project, body.format("", "AB"))
    record(project)
    assert [row["ok"] for row in project.rows] == [True, True, False]
    write_test(project, body.format("!", ["A", "B", "C", "A!", "B!"]))
    run(project)
    assert "100.0% -> 66.7%" in project.red["support.pass_rate"]


def test_tables_give_slices_floors_and_must_pass(project):
    project.write("gigachad.toml", CONFIG + "[gates.support]\nfloors = { exact = 0.9 }")
    assert record(project).ret == 0
    project.write("gigachad.toml", CONFIG + "[gates.suport]\npass_floor = 0.9")
    assert "did you mean 'support'" in refusal(run(project))
    project.write("gigachad.toml", CONFIG + "[suites.support]\nmust_pass = true\nslices = ['size']")
    project.edit("test_words.py", "Shout.", "Mumble.")
    assert run(project).parseoutcomes()["failed"] == 7
    assert project.summary["suites"]["support"]["metrics"]["exact.size=2"]["value"] == 0


def test_a_suite_that_grades_nothing_is_not_green(project):
    write_test(project, "llm('hi')", "llm")
    assert "`grade`" in refusal(record(project))
    write_test(project, "llm('hi')")
    assert record(project).ret == 1


def test_async_tests_and_batches(project):
    project.write(
        "test_words.py",
        """
import asyncio, pytest

@pytest.mark.gigachad("support")
def test_it(llm, grade):
    async def both():
        return await asyncio.gather(llm.acall("a"), llm.acall("b"))
    grade("".join([*asyncio.run(both()), *llm.batch(["c", "d"])]), expected="ABCD")

@pytest.mark.anyio
@pytest.mark.gigachad("support")
async def test_async(llm, grade):
    grade(await llm.acall("a"), expected="A")

@pytest.fixture
def anyio_backend():
    return "asyncio"
""",
    )
    project.edit("pytest.ini", " -p no:anyio", "")
    assert record(project).ret == 0
    assert [(row["ok"], row["calls"]) for row in project.rows] == [(True, 1), (True, 4)]


CLIENT = """
import json, openai
TOOLS = [{"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}]
"""
APPLICATION = """
client = openai.OpenAI(base_url=llm.base_url, api_key=llm.api_key)
assert llm.base_url.startswith("http://127.0.0.1:")
create, asked = client.chat.completions.create, [{"role": "user", "content": "nails?"}]
first = create(model="any", messages=asked, tools=TOOLS).choices[0]
[call] = first.message.tool_calls
assert first.finish_reason == "tool_calls"
assert json.loads(call.function.arguments) == {"item": "nails"}
with client.chat.completions.stream(model="any", messages=asked, tools=TOOLS) as stream:
    assert stream.get_final_completion().choices[0].message.tool_calls[0].function.name == "stock"
asked += [first.message, {"role": "tool", "tool_call_id": call.id, "content": "nine  in stock"}]
chunks = create(model="any", messages=asked, tools=TOOLS, stream=True)
text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
shaped = create(model="any", messages=asked[:1], response_format={"type": "json_object"})
assert json.loads(shaped.choices[0].message.content) == {"keys": ["type"]}
with pytest.raises(openai.AuthenticationError):
    client.with_options(api_key="guess").chat.completions.create(model="any", messages=asked)
with pytest.raises(openai.NotFoundError, match="only chat completions"):
    client.embeddings.create(model="any", input="nails")
for bad in ({"logprobs": True}, {"temperature": -1}, {"tool_choice": "required"}):
    with pytest.raises(openai.BadRequestError):
        create(model="any", messages=asked, **bad)
grade(text, expected="NINE  IN STOCK")
"""


@pytest.mark.parametrize("workers", [0, 1])
def test_an_application_on_the_openai_client(project, workers):
    write_test(project, APPLICATION, head=CLIENT)
    result = project.spawn("-m", "support", "--gigachad-update", f"-n{workers}")
    assert result.ret == 0, result.stdout.str()
    assert [(row["ok"], row["calls"]) for row in project.rows] == [(True, 4)]
    assert "stock" in json.dumps([node.tools for node in project.trace.nodes.values()])


def test_without_a_project_the_marker_says_what_is_missing(project):
    (project.root / "gigachad.toml").unlink()
    project.write("pytest.ini", "[pytest]")
    assert "an empty one will do" in refusal(project.pytest())


def test_it_raises_no_warning(project):
    assert record(project, "-W", "error").ret == 0


def test_a_task_that_is_changed_under_its_old_id_is_red(project):
    marks = '@pytest.mark.parametrize("row", [{"say": "a", "tags": {"x", "y"}}, print])\n'
    write_test(project, "grade(llm('a'), expected='A')", "row, llm, grade")
    project.edit("test_words.py", "def test_it", f"{marks}def test_it")
    assert record(project).ret == run(project, "--gigachad-runs=2").ret == 0
    project.edit("test_words.py", '"say": "a"', '"say": "b"')
    assert run(project).ret == 1
    assert "test_it[row0]" in project.red["support.tasks"]


ORGAN = "[organs.own]\nprompt = ''\nmodel = 'cpu:elsewhere'\n"


@pytest.mark.parametrize(
    ("table", "option"),
    [
        ("", "--gigachad-adapter=own=folder"),
        ("", "--gigachad-precision=int4"),
        ("", "--gigachad-policy=escalate"),
        ("", "--gigachad-fallback=python:shop:model"),
        ("", "--gigachad-tasks=support=words.jsonl"),
        ("temperature = 0.7", "-n0"),
        ("limit = 2", "-n1"),
    ],
)
def test_a_setting_that_would_change_nothing_is_refused(project, table, option):
    project.write("gigachad.toml", f"{CONFIG}{ORGAN}[suites.support]\n{table}")
    named = table.partition(" ")[0] or option.partition("=")[0]
    assert f"{named} would change nothing" in refusal(run(project, option))
    assert not project.log()


def test_a_table_may_name_the_organ_whose_model_answers(project):
    project.write("other.py", "def model(request):\n    return 'other'\nmodel.repeatable = True")
    organ = ORGAN.replace("cpu:elsewhere", "python:other:model")
    project.write("gigachad.toml", f"{CONFIG}{organ}[suites.support]\nroute = 'own'")
    record(project)
    assert {row["final"] for row in project.rows} == {"other"}
    assert "would change nothing" not in str(run(project, "--gigachad-adapter=own=x").errlines)


def test_a_candidate_that_no_test_asked_is_red(project):
    write_test(project, "grade('a', expected='a')")
    assert record(project).ret == run(project).ret == 0
    assert run(project, "--gigachad-model=python:model:small").ret == 1
    assert "no test called `llm`" in project.red["support.asserts"]


def test_commands_that_need_a_task_file_say_so(project, capsys):
    record(project)
    status, printed = gigachad(capsys, "anchor", "out", "--out", "anchor.jsonl")
    assert (status, (project.root / "anchor.jsonl").exists()) == (2, False)
    assert "must_pass" in printed
    status, printed = gigachad(capsys, "rescore", "out")
    assert (status, "the scorers of 'support' are in its tests" in printed) == (2, True)


def test_a_reply_may_be_a_turn_or_its_content_and_an_image_is_refused(project):
    body = """
first = llm("a")
turns = [{"role": "developer", "content": "Shout."}, first, {"role": "user", "content": first}]
grade(llm(turns), expected="A")
for content in ([{"type": "image_url", "image_url": {}}], b"bytes"):
    with pytest.raises(gigachad.GigachadError, match="llm: .*not"):
        llm([{"role": "user", "content": content}])
"""
    write_test(project, body, head="import gigachad")
    assert record(project).ret == 0
    *_, last = project.trace.nodes.values()
    assert [turn["role"] for turn in last.prompt] == ["system", "assistant", "user"]


def test_a_suite_whose_tests_are_all_marked_to_skip_is_red(project):
    project.edit("test_words.py", "def test_reply", "@pytest.mark.skip\ndef test_reply")
    run(project).assert_outcomes(skipped=6, failed=1)


def test_x_under_xdist_stops_the_other_workers_test_without_blaming_it(project):
    body = """
for _ in range(500):
    assert role == "asks" or not os.path.exists("calls.log")
    llm("hi") if role == "asks" else time.sleep(0.05)
    time.sleep(0.05)
"""
    write_test(project, body, "role, llm, grade", "import os, time")
    marks = '@pytest.mark.parametrize("role", ["fails", "asks"])\n'
    project.edit("test_words.py", "def test_it", f"{marks}def test_it")
    result = run(project, "-n2", "-x", "-rs")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["*the run was stopped before this test could be graded*"])
    assert "[asks]" not in project.red["support.asserts"]


@pytest.mark.parametrize("graded_before", [0, 1])
@pytest.mark.parametrize(
    ("ending", "workers"), [("os._exit(3)", 2), ("os.kill(os.getpid(), 2); time.sleep(30)", 0)]
)
def test_a_test_that_is_cut_short_is_missing_and_stays_in_the_baseline(
    project, ending, workers, graded_before
):
    body = f"""
for count in range(2):
    if os.environ.get("CUT") == f"{{word}}{{count}}": {ending}
    grade(llm(word), expected=word.upper())
"""
    head = "import os, signal, time\nsignal.signal(2, signal.default_int_handler)"
    write_test(project, body, "word, llm, grade", head)
    project.edit("test_words.py", "def test", '@pytest.mark.parametrize("word", "abc")\ndef test')
    assert project.spawn("-m", "support", "--gigachad-update").ret == 0
    baseline = project.baseline.with_name("support.json")
    before, cut = baseline.read_bytes(), {"CUT": f"b{graded_before}"}
    assert project.spawn("-m", "support", "--gigachad-update", f"-n{workers}", env=cut).ret != 0
    assert f"test_it[b]{'#2' * graded_before}" in project.red["support.missing"]
    assert "support.tasks" not in project.red
    assert baseline.read_bytes() == before


def test_a_killed_run_is_resumed_without_asking_again(project):
    record(project)
    project.unfinish()
    project.log()
    assert run(project, "--gigachad-resume").ret == 0
    assert (project.log(), project.summary["resumed_completions"]) == ([], 12)


def test_a_test_case_is_graded_but_not_silently_run_once_for_twice(project):
    project.write(
        "test_words.py",
        """
import pytest, unittest

@pytest.mark.gigachad("support")
class TestIt(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def take(self, llm, grade):
        self.llm, self.grade = llm, grade

    def test_it(self):
        self.grade(self.llm("a"), expected="A")
""",
    )
    assert record(project).ret == 0
    assert run(project, "--gigachad-runs=2").ret == 1
    assert "--gigachad-runs cannot repeat" in project.red["support.errors"]
