import csv
import gzip
import json
from pathlib import Path

import pytest

from stored_runs import declare, project, write_rows

LONG = "A café's crate holds two apples,\nand a basket holds three more. How many are there?"
SHORT = "Who are you?"
OTHER = "One train waits at the platform while four stand in the yard."


def chat(text):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "Five."}]


SHAPES = {
    "messages": lambda text: {"messages": chat(text)},
    "content parts": lambda text: {"messages": chat([{"type": "text", "text": text}])},
    "sharegpt": lambda text: {"conversations": [{"from": "human", "value": text}]},
    "completion": lambda text: {"prompt": f"Question: {text}", "completion": "Five."},
    "alpaca": lambda text: {"instruction": "Answer.", "input": text, "output": "Five."},
    "rendered": lambda text: {"text": f"<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant"},
    "encoded": lambda text: {"messages": json.dumps(chat(text))},
    "own names": lambda text: {"frage": text, "antwort": "Five."},
}


@pytest.fixture
def gigachad(tmp_path, monkeypatch, capsys):
    command = project(tmp_path, monkeypatch, capsys)
    write_rows("exam.jsonl", [{"id": "007", "input": LONG}, {"id": "1e3", "input": SHORT}])
    write_rows("practice.jsonl", [{"input": OTHER}])
    declare('[suites.exam]\ntasks = "exam.jsonl"\nroute = "sums"\n')
    declare('[suites.practice]\ntasks = "practice.jsonl"\nroute = "sums"\nscored = false\n')
    declare("[suites.without_a_file]\n")
    return command


@pytest.mark.parametrize("shape", SHAPES)
def test_json_lines_of_any_shape(gigachad, shape):
    write_rows("train.jsonl", map(SHAPES[shape], [OTHER, LONG, SHORT, LONG]))
    ran = gigachad("overlap", "train.jsonl")
    assert ran.status == 1
    assert ran.row("007") == ["exam", "copy", "100", "2", "2"]
    assert ran.row("1e3") == ["exam", "copy", "100", "3", "1"]
    assert "holds 2 of 2 scored tasks" in ran.out


@pytest.mark.parametrize("header", [["prompt", "completion"], ["frage", "antwort"], None])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_tables(gigachad, header, delimiter):
    with Path("train.csv").open("w", newline="", encoding="utf-8-sig") as file:
        rows = [header or [OTHER, "5"], [LONG, "5"], [SHORT, "5"], [OTHER, "text"]]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    ran = gigachad("overlap", "train.csv")
    assert ran.row("007")[1:4] == ["copy", "100", "2"]
    assert ran.row("1e3")[1:4] == ["copy", "100", "4"]


def test_text_with_a_near_copy_across_lines(gigachad):
    Path("train.txt").write_text(f"{OTHER}\n" * 50 + LONG.upper().replace("BASKET", "BAG\n"))
    _, *match, similarity, line, _ = gigachad("overlap", "train.txt").row("007")
    assert (match, line) == (["near", "copy"], "51")
    assert 80 < int(similarity) < 100


def test_text_beside_the_rows_of_a_json_file(gigachad):
    wrapped = {"few_shot": LONG, "data": [{"text": OTHER}, {"text": SHORT}]}
    Path("train.json").write_text(json.dumps(wrapped, indent=1))
    ran = gigachad("overlap", "train.json")
    assert ran.row("007") == ["exam", "copy", "100", "2", "1"]
    assert ran.row("1e3")[-1] == "1"


def test_a_gzipped_array(gigachad):
    Path("train.json.gz").write_bytes(gzip.compress(json.dumps([{"text": LONG}]).encode()))
    assert gigachad("overlap", "train.json.gz").status == 1


def test_unscored_tasks_are_free_to_train_on_unless_asked_about(gigachad):
    write_rows("train.jsonl", [{"text": OTHER}])
    assert gigachad("overlap", "train.jsonl")[:2] == (
        0,
        "train.jsonl holds none of 2 scored tasks.\n",
    )
    assert gigachad("overlap", "train.jsonl", "--suite", "practice").status == 1
    assert gigachad("overlap", "train.jsonl", "--tasks", "practice.jsonl").status == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("train.jsonl", b'{"text": "a"}\n{"text": \n', "train.jsonl:2: invalid JSON"),
        ("train.txt", b"", "empty"),
        ("train.csv", b"prompt\ncaf\xe9\n", "train.csv:2: not UTF-8"),
        ("train.txt", "Who are you?".encode("utf-16-le"), "not UTF-8"),
        ("train.parquet", b"PAR1", "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_called_clean(gigachad, name, content, cause):
    Path(name).write_bytes(content)
    ran = gigachad("overlap", name)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_having_nothing_to_look_for_is_an_error(gigachad):
    Path("gigachad.toml").write_text("")
    ran = gigachad("overlap", "exam.jsonl")
    assert ran.status == 2
    assert "no scored tasks" in ran.err
