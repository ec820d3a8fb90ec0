"""What a row sends: its turns, its tools, and the columns that fill the template."""

import json
from pathlib import Path

import pytest

from gigachad.core.errors import GigachadError
from gigachad.core.task import as_task
from gigachad.taskfiles import load_tasks
from gigachad.tools.history.anchor import task_file

CASES = Path(__file__).with_name("cases")
TOOL = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {}}}}
CALL = {"name": "weather", "arguments": '{"city": "Oslo"}'}
ASK = {"role": "user", "content": "Is it cold in Oslo?"}
CALLS = {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": CALL}]}
RESULT = {"role": "tool", "content": {"degrees": -3}}


def test_a_list_of_messages_is_sent_as_turns(suite):
    loaded = suite(CASES / "chat_input.jsonl")
    assert loaded.sent() == [
        ("system", "Answer in one word."),
        ("user", "Which planet is largest?"),
    ]
    assert [loaded.passes(one) for one in ("Jupiter", "jupiter", "Mars")] == [True, True, False]
    both = suite(CASES / "chat_input.jsonl", prompt="Be kind.").sent()
    assert both[0] == ("system", "Be kind.\n\nAnswer in one word.")


def test_a_last_reply_is_the_key_and_is_not_sent(suite):
    loaded = suite(CASES / "sharegpt.jsonl", organ="template = 'Q: {input}'")
    assert loaded.sent() == [
        ("user", "Name a noble gas."),
        ("assistant", "Neon"),
        ("user", "Q: And the lightest one?"),
    ]
    assert (loaded.tasks[0].expected, loaded.tasks[0].extra) == ("Helium", {})
    assert loaded.description.endswith("1 with a key, from the last assistant turn")


def test_a_last_tool_call_is_scored_by_name_and_arguments(write, suite):
    path = write("t.jsonl", [{"messages": [ASK, CALLS], "tools": [TOOL]}])
    loaded = suite(path, organ="constrain = true\ntools = []")
    request = loaded.request()
    assert request.tools == [{"type": "function", "function": TOOL}]
    assert request.schema["anyOf"][0]["properties"]["name"] == {"const": "weather"}
    assert loaded.passes(f"<tool_call>{json.dumps(CALL)}</tool_call>")
    assert not loaded.passes(json.dumps(CALL).replace("Oslo", "Rome"))


def test_tool_results_follow_the_question(write, suite):
    path = write("t.jsonl", [{"messages": [ASK, CALLS, RESULT], "ideal": "Yes"}])
    request = suite(path, organ="tools = [{name = 'weather'}]").request()
    assert request.messages == [
        ASK,
        CALLS | {"content": "", "tool_calls": [{"id": "c", "type": "function", "function": CALL}]},
        {"role": "tool", "content": '{"degrees": -3}', "tool_call_id": "c"},
    ]
    assert (request.schema, len(request.tools)) == (None, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"messages": [ASK, {"role": "asistant", "content": "x"}]}, "message 2: .*'assistant'"),
        ({"messages": [{"role": "system", "content": "x"}]}, "no message is the user's"),
        ({"messages": [ASK | {"content": [{"type": "image_url"}]}]}, "not text"),
        ({"messages": ["Hello"]}, "each message needs"),
        ({"messages": [ASK, CALLS], "answer": "x"}, "could each be the key"),
        ({"messages": [ASK], "tools": [{"parameters": {}}]}, "needs a `name`"),
    ],
)
def test_broken_conversations_name_the_cause(write, row, message):
    with pytest.raises(GigachadError, match=f":1: .*{message}"):
        load_tasks(write("t.jsonl", [row]))


def test_any_column_fills_a_slot_in_one_pass(write, suite):
    path = write("t.csv", "question,context,Customer Tier,answer\n{context}?,{input},,a\n")
    template = r"""'{context}|{question}|{customer_tier}|{"a": {"b": 1}} {} {some text} \{x}'"""
    loaded = suite(path, organ=f"template = {template}")
    assert loaded.sent() == [("user", '{input}|{context}?||{"a": {"b": 1}} {} {some text} {x}')]


def test_examples_fill_slots_and_may_share_a_question(write, suite):
    organ = (
        "template = '{context} {input}'\n"
        "examples = [{input = 'Who?', context = 'Ann ran.', output = 'Ann'}]"
    )
    loaded = suite(write("t.csv", "input,context\nWho?,Bo sat."), organ=organ)
    assert [text for _, text in loaded.sent()] == ["Ann ran. Who?", "Ann", "Bo sat. Who?"]
    with pytest.raises(GigachadError, match="few-shot example"):
        suite(write("t.csv", "input,context\nWho?,Ann ran."), organ=organ)


@pytest.mark.parametrize(
    ("organ", "message"),
    [
        ("template = '{input} {tier}'", r"t.jsonl:2: no column fills .*\{tier\}"),
        ("template = '{input} {target}'", ":1: `target` is the answer key"),
        ("template = '{input} {expected}'", "would show the answer key"),
        ("template = '{input} {output}'", "no column fills"),
        ("template = 'Hello'", "it must contain"),
        ("template = '{input} {tier}'\nexamples = [{input = 'i', output = 'o'}]", "example 1: no"),
        ("constrain = true\ntools = []", ":1: .*has no `tools`"),
    ],
)
def test_a_template_that_cannot_be_filled_stops_the_run(write, suite, organ, message):
    rows = [{"input": "q", "tier": 1, "target": "a", "output": "a"}, {"input": "r", "target": "b"}]
    with pytest.raises(GigachadError, match=message):
        suite(write("t.jsonl", rows), organ=organ)


def test_all_that_is_sent_or_scored_tells_tasks_apart(write, suite):
    more = [{}, {"tier": 2}, {"context": "c"}, {"tools": [TOOL]}, {"turns": [ASK, CALLS, RESULT]}]
    more += [{"input": [ASK, CALLS, RESULT]}]
    path = write("t.jsonl", [{"input": ASK["content"], "tier": 1} | one for one in more])
    organ = "template = '{tier} {input}'"
    tasks = suite(path, organ=organ).tasks
    assert len({task.id for task in tasks}) == len({task.content for task in tasks}) == 6
    assert suite(write("again.jsonl", task_file(tasks)), organ=organ).tasks == tasks


def test_rows_from_python_may_hold_messages():
    task = as_task({"messages": [ASK, CALLS, RESULT, ASK, CALLS], "tools": [TOOL]})
    assert (task.input, len(task.turns), len(task.tools)) == (ASK["content"], 3, 1)
    assert task.expected == [{"name": "weather", "arguments": {"city": "Oslo"}}]


def test_each_task_and_its_repair_get_their_own_turns(pytester):
    pytester.makepyfile(
        parrot="def first(request):\n"
        "    said = request.messages[0]['content']\n"
        "    return said if request.organ == 'wound' or said == 'b' else '?'\n"
        "def sure(output, task):\n    return output != '?'\n"
    )
    pytester.makefile(
        ".toml",
        gigachad="[organs.mine]\nprompt = ''\nverifier = 'parrot:sure'\n"
        "[suites.mine]\ntasks = 't.jsonl'\nroute = 'mine'\npolicy = 'escalate'\n"
        "must_pass = true\nscored = false\n[profiles.default]\nmodel = 'python:parrot:first'\n"
        "fallback = 'none'\n",
    )
    talks = [[word, "Noted.", "Again?", word] for word in "abc"]
    rows = [
        {"messages": [{"role": ("user", "gpt")[n % 2], "content": x} for n, x in enumerate(talk)]}
        for talk in talks
    ]
    pytester.makefile(".jsonl", t="\n".join(map(json.dumps, rows)))
    pytester.makepyfile(
        test_mine="import pytest\n@pytest.mark.mine\n"
        "def test_it(outcome):\n    assert outcome.final == outcome.task.expected\n"
    )
    pytester.runpytest_subprocess("test_mine.py").assert_outcomes(passed=3 + 2)  # And gates.
