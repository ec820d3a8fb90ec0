import json

import pytest

from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.core.task import task_id
from gigachad.pipeline.suites import load_suite
from gigachad.tasks.rows import read_rows
from gigachad.tasks.tasks import load_tasks

A, B = '{"id": "a", "input": "x, é"}', '{"id": "b", "input": "да"}'
SAME_TASKS = {
    "plain.jsonl": f"{A}\n{B}\n",
    "windows.jsonl": f"\ufeff{A}\r\n\r\n{B}",
    "array.json": f"[\n{A},\n{B}\n]",
    "lines.json": f"{A}\n{B}",
    "wrapped.json": f'{{"name": "tasks", "tags": ["t"], "tasks": [{A}, {B}]}}',
    "cased.jsonl": f"{A}\n{B}".replace("input", "Input "),
    "plain.csv": 'id,input\na,"x, é"\nb,да\n',
    "excel.CSV": "\ufeffsep=;\r\nInput;;\r\n;;\r\n ID ;INPUT;\r\na;x, é;\r\n;;\r\nb;да;\r\n",
    "spaced.csv": 'id, input\na, "x, é"\nb, да',
    "joined.csv": 'id,input\na,"x, é"\n\ufeffid,input\nb,да\n',
    "tabs.tsv": "My tasks, 2027\n\nid\tinput\tnote\na\tx, é\nb\tда\thard\n",
    "packed.csv.gz": 'id,input\na,"x, é"\nb,да\n',
}
CONFIG = """
[organs.invoice]
prompt = "Read it."
examples = [{input = "Invoice 1 for 5", output = "{}"}]
[organs.invoice.schema.properties]
number = {type = "string"}
total = {anyOf = [{type = "number"}, {type = "null"}]}
paid = {type = "boolean"}
buyer = {"$ref" = "#/$defs/buyer"}
[organs.invoice.schema."$defs".buyer.properties]
age = {type = "integer"}
[suites.bills]
tasks = "bills.csv"
route = "invoice"
limit = 2
[suites.mixed]
fallback = false
"""


@pytest.fixture
def config(write):
    return load_config(write("gigachad.toml", CONFIG).parent)


@pytest.mark.parametrize("name", SAME_TASKS)
def test_every_way_of_saving_gives_the_same_tasks(write, name):
    tasks = load_tasks(write(name, SAME_TASKS[name]))
    assert [(task.id, task.input) for task in tasks] == [("a", "x, é"), ("b", "да")]


def test_cells_keep_their_text(write):
    code = "    x = 1\n\n" + "y" * 200_000
    (task,) = load_tasks(write("t.csv", f'input,Entry Point,Note\r\n"{code}",f,hi\r\n'))
    assert (task.input, task.entry_point, task.extra) == (code, "f", {"Note": "hi"})
    assert task.id == task_id(code)
    assert load_tasks(write("t.csv", "input\na, b; c\n"))[0].input == "a, b; c"
    assert load_tasks(write("t.tsv", 'id\tinput\n1\t"Hi" he said\n'))[0].input == '"Hi" he said'


def test_rows_know_their_lines(write):
    rows = read_rows(write("t.csv", 'Title\nOutput,ok\n"a\nb",1\n\nc,0\n'), ["output"])
    assert [(row.line, row.values["output"]) for row in rows] == [(3, "a\nb"), (6, "c")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.jsonl", "\n", "t.jsonl:1: the file is empty"),
        ("t.csv", "id,input\n", "t.csv:1: the file is empty"),
        ("t.jsonl", f"{A}\n\n{A}", ":3: duplicate id 'a', first used on line 1"),
        ("t.csv", "input,expected\nx,1\nx,2", ":3: duplicate of the input on line 2"),
        ("t.json", f'[\n{A},\n{{"inptu": "x"}}]', ":3: `input` is missing.*'inptu'"),
        ("t.csv", "id,input\na,\n", ":2: `input` is missing"),
        ("t.csv", "id,body\na,x\n", ":1: no header with an `input` column"),
        ("t.csv", "input,Input\na,x\n", ":1: two columns"),
        ("t.csv", "id,input\na,x,y\n", ":2: 3 cells under a header of 2"),
        ("t.csv", 'id,input\na,"x\nb,y\n', ":2: a quoted cell"),
        ("t.jsonl", f'{A}\n{{"input": "x', ":2: invalid JSON"),
        ("t.jsonl", '{"input": "x", "input": "y"}', ":1: .*appears twice"),
        ("t.jsonl", '{"input": "x", "expected": NaN}', ":1: .*not a finite"),
        ("t.jsonl", '{"input": "\\ud800"}', ":1: .*surrogate"),
        ("t.jsonl", '{"input": ' + "[" * 50_000, ":1: .*nested"),
        ("t.json", f"[{A},", "never closed"),
        ("t.json", '["x"]', ":1: each row must be an object"),
        ("t.csv", "input,tests\nx,assert f(", ":2: `tests` is not Python"),
        ("t.ods", "PK", "save it as xlsx or CSV"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_the_line_and_cause(write, name, text, message):
    with pytest.raises(GigachadError, match=message):
        load_tasks(write(name, text))


def test_the_schema_types_the_cells(write, config):
    header = "input;Expected.Number;expected.total;expected.paid;expected.buyer.age;expected\n"
    write("bills.csv", header + 'a;123;1.234,50 €;TRUE;40.0;\nb;;;;;"{""total"": 2}"\nc;;;;;\n')
    assert [task.expected for task in load_suite(config, "bills")] == [
        {"number": "123", "total": 1234.5, "paid": True, "buyer": {"age": 40}},
        {"total": 2},
    ]
    assert len(load_suite(config, "bills", config.root / "bills.csv")) == 3


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("0.125", 0.125),
        ("9.625E+01", 96.25),
        ("9,625E+01", 96.25),
        ("-1.234e-300", -1.234e-300),
        ("12,5", 12.5),
        ("$1,234.50", 1234.5),
        ("1 234", 1234),
        ("null", None),
    ],
)
def test_numbers_as_spreadsheets_show_them(write, config, cell, value):
    write("bills.csv", f'input,expected.total\na,"{cell}"')
    assert load_suite(config, "bills")[0].expected == {"total": value}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('input,expected.total\na,"1,234"', ":2: .*write 1234 or 1.2340"),
        ("input;expected.total\na;1.234", ":2: .*two numbers"),
        ("input,expected.total\na,lots", ":2: .*'lots'.*number"),
        ("input,expected.totl\na,1", "did you mean 'total'"),
        ("input,expected\na,{total: 1}", ":2: `expected`"),
        ("input,route\na,invoce", ":2: unknown route 'invoce'; did you mean 'invoice'"),
        ("input\na\ninvoice 1  for 5.", ":3: .*few-shot example of the organ 'invoice'"),
    ],
)
def test_a_suite_refuses_rather_than_guesses(write, config, text, message):
    write("bills.csv", text)
    with pytest.raises(GigachadError, match=message):
        load_suite(config, "bills")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("input,Expected Total,expected_buyer.age\nx,5,7", {"total": 5, "buyer": {"age": 7}}),
        ("input,expected.number,expectedPaid\nx,07,yes", {"number": "07", "paid": True}),
        ('input,Expected Output\nx,{"total": 5}', {"total": 5}),
        ('{"input": "x", "expected_answer": {"total": 5}}', {"total": 5}),
        ('{"input": "x", "expected": {"total": 5}, "expected_total": 6}', {"total": 5}),
        ("input,expected result,expected total\nx,pass,5", {"total": 5}),
        ("input,expected difficulty\nx,hard", None),
    ],
)
def test_an_answer_key_under_a_looser_name_still_scores(write, config, text, expected):
    [task] = load_suite(config, "bills", write("loose.txt", text))
    assert task.expected == expected


def test_quoted_numbers_in_json_follow_the_schema_too(write, config):
    path = write("t.jsonl", '{"input": "a", "expected": {"total": "1.5", "number": "7"}}')
    assert load_suite(config, "bills", path)[0].expected == {"total": 1.5, "number": "7"}


def test_rows_without_a_route_are_dispatched(write, config):
    path = write("t.csv", "input,route\nWrite a Python function f(x).,\nZzz,\nHi,Chat")
    routes = [task.route for task in load_suite(config, "mixed", path)]
    assert routes == ["code_skeleton", "unsupported", "chat"]
    with pytest.raises(GigachadError, match="--gigachad-tasks=mixed=FILE"):
        load_suite(config, "mixed")


@pytest.mark.parametrize("column", [{"entry_point": "f"}, {"tests": "assert f() == 1"}, {}])
def test_a_row_with_an_entry_point_or_tests_is_code_whatever_its_wording(tmp_path, column):
    (tmp_path / "gigachad.toml").write_text('[suites.mine]\ntasks = "rows.jsonl"\n')
    (tmp_path / "rows.jsonl").write_text(json.dumps({"input": "Make f give 1"} | column))
    [task] = load_suite(load_config(tmp_path), "mine")
    assert task.route == ("code_skeleton" if column else "chat")
