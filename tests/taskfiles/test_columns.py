"""Files that were made for other tools. The rows here and in cases/ are model-written."""

import csv
from pathlib import Path

import pytest

from gigachad.core.errors import GigachadError
from gigachad.taskfiles import load_tasks

CASES = Path(__file__).with_name("cases")
DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data in ../shared/data")
LABEL = "schema = {type = 'object', properties = {label = {type = 'string'}}}"


@pytest.mark.parametrize(
    ("name", "tasks"),
    [
        ("question_answer.jsonl", [("What is the capital of Peru?", "Lima")]),
        ("one_line.json", [("Is 91 a prime?", "no"), ("Is 97 a prime?", "yes")]),
        (
            "alpaca.json",
            [("Translate into French.\n\ncheese", "fromage"), ("Name the third month.", "March")],
        ),
        ("tasks.yaml", [("How many legs has a spider?", 8), ("What is the code of Norway?", "NO")]),
    ],
)
def test_published_shapes(name, tasks):
    loaded = load_tasks(CASES / name)
    assert [(task.input, task.expected) for task in loaded] == tasks
    assert not any(task.extra or task.output for task in loaded)


def test_an_exponent_is_no_thousand(suite):
    mass = "schema = {properties = {mass = {type = 'number'}}}"
    tasks = suite(CASES / "exponent.csv", organ=mass).tasks
    assert [task.expected["mass"] for task in tasks] == [96.25, 0.001234]


@pytest.mark.parametrize(
    "header",
    [
        *("Question,Answer", "prompt,ideal", "text,label", "text,category", "query,Ground Truth"),
        *("input,target", "input,Expected Output", "prompt,completion", "input,expected_label"),
    ],
)
def test_usual_names(write, suite, header):
    loaded = suite(write("t.csv", f"{header},Category 2\nq,a,n\n"))
    [task] = loaded.tasks
    assert (task.input, task.expected, task.extra) == ("q", "a", {"Category 2": "n"})
    asked, key = header.lower().split(",")
    wanted = f"1 task, input from `{asked}`; 1 with a key, from `{key}`"
    assert loaded.description.lower() == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,target,answer\nq,a,b", "`target` and `answer` could each be the key.*columns"),
        ("question,prompt\nq,p", "`question` and `prompt` could each be the input"),
        ("input,expected,target\nq,a,\nr,,b", ":3: `expected` and `target` could each be"),
        ("input,expected output,expected answer\nq,a,b", "could each be the key"),
        ("input,expexted\nq,a", ":2: .*`expexted`.*did you mean `expected`"),
        ("input,Excepted\nq,a", "did you mean `expected`"),
        ("input,expected.a,expeted.b\nq,1,2", "did you mean `expected`"),
        ("question,anwser\nq,a", "did you mean `answer`"),
        ('{"input": "q", "expected": 1}\n{"input": "r", "expcted": 2}', ":2: .*did you mean"),
        ("body,team\nq,a\nquestion,b\nr,c", ":1: no header.*columns = "),
        ('[{"input": "q"}, {"input": "r"}, {"id": 3}]', ":1: row 3: `input` is missing"),
        ('[{"input": "q", "target": 1}, {"input": "q", "target": 2}]', "row 2: .* on row 1"),
    ],
)
def test_what_could_be_misread_stops_the_run(write, text, message):
    with pytest.raises(GigachadError, match=message):
        load_tasks(write("t.txt", text))


def test_notes_beside_our_own_names_stay_notes(write):
    notes = {"Category": "c", "level": 1, "exported": 1, "tools": ["saw"], "turns": 3, "text": "t"}
    [task] = load_tasks(write("t.jsonl", [{"input": "q", "output": "o"} | notes]))
    assert (task.expected, task.output, task.extra) == (None, "o", notes)
    assert (task["tools"], task.get("turns")) == (["saw"], 3)
    assert task.content == load_tasks(write("t.csv", "input,output\nq,o"))[0].content


def test_a_check_cannot_read_a_second_key_either(write):
    [task] = load_tasks(write("t.csv", "input,expected,answer,tier\nq,a,a,gold"))
    assert task.without_key().extra == {"tier": "gold"}


def test_columns_maps_any_name(write, suite):
    path = write("t.csv", "Body,team,label,passage\nq,a,l,p\n")
    table = "columns = {input = 'body', expected = 'team', context = 'passage'}"
    [task] = suite(path, table).tasks
    assert (task.input, task.expected, task.extra) == ("q", "a", {"label": "l", "context": "p"})
    assert not suite(path, "columns = {input = 'body', expected = ''}").tasks[0].has_key
    with pytest.raises(GigachadError, match=r"columns\.expected: .*did you mean 'team'"):
        suite(path, "columns = {input = 'body', expected = 'taem'}")


def test_a_key_that_names_a_field_is_that_field(write, suite):
    assert suite(write("t.csv", "text,label\nq,a"), organ=LABEL).tasks[0].expected == {"label": "a"}


def test_columns_names_a_table_without_a_header(write, suite):
    table = "columns = ['expected', 'input']"
    tasks = suite(write("t.tsv", "ham\ttext\nspam\tWin, now\n"), table).tasks
    assert [(task.input, task.expected) for task in tasks] == [
        ("text", "ham"),
        ("Win, now", "spam"),
    ]
    with pytest.raises(GigachadError, match="`columns` names 2 columns"):
        suite(write("t.csv", "a,b,c\n"), table)


@pytest.mark.parametrize(
    ("text", "table", "organ"),
    [
        ("Sky?,red,blue,B\n", "", ""),
        ("Sky?,red,blue,B\n", "columns = ['input', 'A', 'B', 'expected']", ""),
        ("question,A,B,answer\nSky?,red,blue,B\n", "", 'template = "{input}\\nA. {A}\\nB. {B}"'),
        ('{"question": "Sky?", "choices": ["red", "blue"], "answer": 1}', "", ""),
        (
            '{"input": "Sky?", "choices": ["red", "blue"], "target": "blue"}',
            "",
            'template = "{input}\\n{choices}"',
        ),
    ],
)
def test_choices_are_lettered_and_scored_as_a_choice(write, suite, text, table, organ):
    loaded = suite(write("t.csv", text), table, organ)
    assert loaded.sent() == [("user", "Sky?\nA. red\nB. blue")]
    assert loaded.passes("The answer is B.")
    assert not loaded.passes("A")


def test_a_sample_is_seeded_fair_and_stable(write, suite):
    def drawn(numbers, seed=0):
        path = write("t.csv", "input\n" + "\n".join(map(str, numbers)))
        return {int(task.input) for task in suite(path, f"sample = 200\nseed = {seed}").tasks}

    first = drawn(range(1000))
    assert len(first) == 200
    assert 80 < sum(number < 500 for number in first) < 120
    assert drawn(reversed(range(1000))) == first != drawn(range(1000), seed=1)
    assert drawn(range(1100)) - first <= set(range(1000, 1100))
    assert suite(write("t.csv", "input\na\nb\nb"), "sample = 1").description == (
        "1 task sampled from 2, input from `input`; 0 with a key; 1 repeated row left out"
    )


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        (["Paris"], "Paris", "In Paris"),
        (["Time: 5"], "Time: 5", "5"),
        (["equals: note: x"], "note: x", "x"),
        (["contains: Par"], "In Paris", "in paris"),
        (["icontains-any: a b, c"], "A B", "a"),
        (['contains-all: "1,000",x'], "x 1,000", "x 1 000"),
        (["starts-with: Hi", "not-regex: \\d"], "Hi you", "Hi 2"),
        (["is-json"], "[1]", "See [1]"),
        (['contains-json: {"required": ["a"]}'], 'So {"a": 1}', 'So {"b": 1}'),
    ],
)
def test_promptfoo_prefixes(tmp_path, suite, cells, right, wrong):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        header = ["input", "__expected", "__expected2"]
        csv.writer(file).writerows([header, ["q", *cells]])
    loaded = suite(tmp_path / "t.csv")
    assert loaded.passes(right)
    assert not loaded.passes(wrong)
    assert not loaded.tasks[0].extra
    assert not loaded.tasks[0].without_key().has_key


@pytest.mark.parametrize("slots", ["{language}: {body}", "{{language}}: {{ body }}"])
def test_promptfoo_variables_fill_the_template(suite, slots):
    loaded = suite(CASES / "promptfoo.csv", organ=f"template = 'Into {slots}'")
    assert loaded.sent() == [("user", "Into German: Good morning")]
    assert loaded.passes("Guten Morgen")
    assert not loaded.passes("Good Morgen")


def test_promptfoo_rubrics_ask_the_judge(write, suite):
    write(
        "kind_judge.py",
        "def ask(request):\n    rubric, answer = (m['content'] for m in request.messages)\n"
        "    return 'pass' if 'is polite' in rubric and 'Please' in answer else 'fail'\n",
    )
    path = write("t.csv", "input,__expected\nq,llm-rubric: is polite")
    loaded = suite(path, "scorers = [{name = 'assertions', judge = 'python:kind_judge:ask'}]")
    assert (loaded.passes("Please go"), loaded.passes("Go")) == (True, False)
    with pytest.raises(GigachadError, match="needs a model to judge"):
        suite(path).passes("Please go")


def test_promptfoo_yaml(write, suite):
    text = "tests:\n- vars: {city: Oslo}\n  assert:\n  - {type: icontains, value: norway}\n"
    loaded = suite(write("t.yaml", text), organ="template = 'Where is {city}?'")
    assert (loaded.passes("In Norway"), loaded.passes("Peru")) == (True, False)


@pytest.mark.parametrize(
    "cell",
    ["javascript: true", "similar(0.8): hi", "contians: x", "is-xml", "file://a.py", "contains:"],
)
def test_an_unknown_prefix_is_refused(write, cell):
    with pytest.raises(GigachadError, match=":2: `__expected`: "):
        load_tasks(write("t.csv", f"input,__expected\nq,{cell}"))


@needs_data
def test_gsm8k_runs_as_published(suite):
    loaded = suite(DATA / "gsm8k_test.jsonl", "scorers = ['number']")
    assert (
        loaded.description == "1,319 tasks, input from `question`; 1,319 with a key, from `answer`"
    )
    assert (loaded.passes("So she makes $18."), loaded.passes("9")) == (True, False)


@needs_data
def test_banking77_runs_as_published(suite):
    loaded = suite(DATA / "banking77_test.csv", "scorers = ['label']")
    assert len({task.expected for task in loaded.tasks}) == 77
    assert (loaded.passes("card_arrival"), loaded.passes("age_limit")) == (True, False)


@needs_data
@pytest.mark.parametrize(
    "name", ["high_school_geography", "marketing", "miscellaneous", "nutrition"]
)
def test_mmlu_runs_as_published(suite, name):
    path = DATA / "mmlu" / f"{name}_test.csv"
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(dict.fromkeys(map(tuple, csv.reader(file))))
    tasks = suite(path).tasks
    assert [(*task["choices"], task.expected) for task in tasks] == [row[1:] for row in rows]


@pytest.mark.parametrize(
    "text", ["Sky?,red,blue,B,\n", "Sky?, red, blue, B\n", "```csv\nSky?;red;blue;B\n```\n"]
)
def test_a_headerless_table_however_it_was_saved(write, text):
    [task] = load_tasks(write("t.csv", text))
    assert (task.input, task.expected) == ("Sky?\nA. red\nB. blue", "B")


def test_a_passage_that_the_model_never_sees_is_mentioned(write, suite):
    path = write("t.csv", "question,context,answer\nq,c,a")
    assert "`context` is in no template" in suite(path).description
    placed = suite(path, organ="template = '{context} {input}'")
    assert placed.description.startswith("1 task, input from `question`, `context`; 1 with a key")
    assert "tools" not in placed.tasks[0]


def test_a_repeated_input_with_another_note_is_not_dropped(tmp_path):
    path = tmp_path / "tasks.csv"
    path.write_text("input,budget\nShorten it,10\nShorten it,20\n")
    with pytest.raises(GigachadError, match=r"tasks.csv:3: .*give each an id"):
        load_tasks(path)
