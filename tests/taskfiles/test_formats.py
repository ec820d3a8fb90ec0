"""YAML, Parquet and xlsx."""

import datetime
import json
import sys

import pytest

from gigachad.core.errors import GigachadError
from gigachad.taskfiles import load_tasks, read_rows


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *(("on", "on"), ("007", "007"), ("12:30", "12:30"), ("2027-01-04", "2027-01-04")),
        *(("'8'", "8"), ("1e3", 1000), ("True", True), ("[a, 1]", ["a", 1]), (".nan", ".nan")),
    ],
)
def test_yaml_keeps_what_was_meant(write, written, value):
    assert load_tasks(write("t.yml", f"- input: q\n  target: {written}"))[0].expected == value


def test_yaml_may_wrap_merge_and_be_several_documents(write):
    wrapped = "base: &b {tier: 1}\ncases:\n- {<<: *b, input: q}\n- {<<: *b, input: r, tier: 2}"
    assert [task["tier"] for task in load_tasks(write("t.yaml", wrapped))] == [1, 2]
    assert len(load_tasks(write("t.yaml", "---\ninput: q\n---\ninput: r\n---\n"))) == 2


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- input: q\n- input: r\n  input: s", ":3: .*appears twice"),
        ("- input: q\n- input: a: b", ":2: invalid YAML"),
        ("- input: q\n- id: 2", ":2: `input` is missing"),
        ("- input: !!python/name:os.getcwd", "tag .* is not read"),
        ("- input: " + "[" * 50_000, "nest"),
        ("- &a [*a]", "no anchor"),
        ("- just text", "each row must be a mapping"),
        ("# nothing", "empty"),
        (LAUGHS, "aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_yaml_faults(write, text, message):
    with pytest.raises(GigachadError, match=message):
        load_tasks(write("t.yaml", text))


def test_parquet_gives_messages_and_class_names(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    row = {"messages": [{"role": "user", "content": "q"}], "label": 1, "cost": float("nan")}
    features = {"label": {"_type": "ClassLabel", "names": ["ham", "spam"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    rows = [row | {"day": datetime.date(2027, 1, 4)}]
    parquet.write_table(arrow.Table.from_pylist(rows, metadata=metadata), tmp_path / "t.parquet")
    [task] = load_tasks(tmp_path / "t.parquet")
    assert (task.input, task.expected) == ("q", "spam")
    assert task.extra == {"cost": None, "day": "2027-01-04"}


@pytest.fixture
def workbook(tmp_path):
    def workbook(*sheets):
        book = pytest.importorskip("openpyxl").Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


def test_a_workbook_is_read_as_it_is_shown(workbook):
    keys = {18.0: "18", 0.1 + 0.2: "0.3", True: "true", datetime.date(2027, 1, 4): "2027-01-04"}
    rows = [
        ["My tasks"],
        [],
        ["Question", "Answer"],
        *([f"q{k}", k] for k in keys),
        ["a\nb", "007"],
    ]
    tasks = load_tasks(workbook([["Read me first"]], rows))
    assert [task.expected for task in tasks] == [*keys.values(), "007"]
    assert tasks[-1].input == "a\nb"


def test_outside_task_files_no_part_of_a_workbook_is_passed_over(workbook):
    assert len(read_rows(workbook([["input"], ["q"]]))) == 1
    for sheets in ([[["input"], ["q"]], [["more"]]], [[["Title"], ["input"], ["q"]]]):
        with pytest.raises(GigachadError, match="one sheet, with its header first"):
            read_rows(workbook(*sheets))


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([[["input", "expected"], ["q", "=1+1"]]], ":2: the formula in B2 has no saved result"),
        ([[["input", "expected"], ["q", "#N/A"]]], ":2: B2 is #N/A"),
        ([[["input"], ["q"]]] * 2, "each hold rows"),
        ([], "empty"),
    ],
)
def test_workbook_faults(workbook, sheets, message):
    with pytest.raises(GigachadError, match=message):
        load_tasks(workbook(*sheets))


@pytest.mark.parametrize(
    ("name", "library"), [("t.xlsx", "openpyxl"), ("t.parquet", "pyarrow.parquet")]
)
def test_a_damaged_file_and_a_missing_library_are_named(write, monkeypatch, name, library):
    pytest.importorskip(library)
    with pytest.raises(GigachadError, match=f"{name}: it cannot be read as"):
        load_tasks(write(name, "not that"))
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(GigachadError, match=r"pytest-gigachad\[tables\]"):
        load_tasks(write(name, "not that"))
