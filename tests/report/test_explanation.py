"""The terminal and summary.md lead with why a run is red."""

import json

import pytest
from msgspec.structs import replace

from gigachad.results.changes import changed_parts
from gigachad.results.edits import edits_between
from gigachad.results.scores import scores_of
from gigachad.results.suite import suites_of
from invoice_project import TEST, run_pytest
from scripted_traces import Project, trace_of

CONFIG = """
[profiles.default]
model = "python:copier:model"

[organs.bill]
prompt = "Give the total."
examples = [{ input = "bill 0", output = "0" }]

[suites.bills]
tasks = "bills.csv"
route = "bill"
"""
MODEL = """
from gigachad import Completion

def model(request):
    number = request.task.split()[-1]
    if number == "5":
        return "always wrong"
    if len(request.messages) > 2:
        return number
    return "four" if number == "1" else Completion("Certainly! The total", "length")

model.repeatable = True
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    (folder / "gigachad.toml").write_text(CONFIG)
    (folder / "copier.py").write_text(MODEL)
    (folder / "test_bills.py").write_text(TEST)
    rows = "".join(f"b{n},bill {n},{n}\n" for n in range(1, 6))
    (folder / "bills.csv").write_text(f"id,input,expected\n{rows}")
    green = run_pytest(folder, "-m", "bills", "--gigachad-update").stdout
    example = 'examples = [{ input = "bill 0", output = "0" }]'
    (folder / "gigachad.toml").write_text(CONFIG.replace(example, "max_tokens = 9"))
    return green, run_pytest(folder, "-m", "bills", "--gigachad-out=red").stdout, folder / "red"


def test_the_terminal_says_what_got_worse_what_changed_and_why(runs):
    green, red, _ = runs
    lines = red.partition(" gigachad =")[2].splitlines()[1:]
    assert lines[:14] == [
        "bills got worse",
        "Worse: right answers, 80.0% -> 0.0% on 5 tasks",
        "Changed: organs.bill.examples",
        '  - {"input": "bill 0", "output": "0"}',
        "Changed: organs.bill.max_tokens",
        "  - 256",
        "  + 9",
        "Commonest new cause: the answer was cut off at max_tokens, in 3 of 4 tasks that got worse",
        "",
        "b2",
        "  input: bill 2",
        "  key:   2",
        "  old:   2",
        "  new:   Certainly! The total",
    ]
    assert "always wrong" not in red
    assert "got worse" not in green


def test_the_summaries_lead_with_the_same(runs):
    folder = runs[2]
    page = (folder / "summary.md").read_text()
    assert page.startswith("### bills got worse")
    assert page.index("cut off at max_tokens") < page.index("Gates: RED")
    found = json.loads((folder / "summary.json").read_text())["explanations"]["bills"]
    assert [example["task"] for example in found["examples"]] == ["b2", "b3", "b4"]


def test_a_task_that_was_right_is_shown_before_one_that_lost_only_a_score(tmp_path):
    project = Project(tmp_path)
    project.record(".o", every={"keyed": True, "scores": {"f1": 0.5}})
    run = project.run("..", every={"keyed": True, "scores": {"f1": 0.0}})
    examples = run.summary["explanations"]["ariz"]["examples"]
    assert [example["task"] for example in examples] == ["T01", "T00"]


def test_a_new_verifier_is_named_once():
    plain = scores_of(next(iter(suites_of(trace_of(["o"])))))
    old, new = (
        replace(plain, fingerprint={"ariz.verifier": digest}, recipe={"organs": {"ariz": table}})
        for digest, table in [("a" * 16, {"prompt": ""}), ("b" * 16, {"verifier": "my:check"})]
    )
    edits = edits_between(old, new, changed_parts(old, new))
    assert edits == [{"name": "organs.ariz.verifier", "diff": ["+my:check"]}]


def test_an_adapter_is_the_only_change_that_it_makes():
    plain = scores_of(next(iter(suites_of(trace_of(["o"])))))
    old = replace(plain, fingerprint={"model.weights": "a" * 16})
    new = replace(plain, fingerprint={"ariz.weights": "a" * 16, "ariz.adapter": "b" * 16})
    edits = edits_between(old, new, changed_parts(old, new))
    assert [edit["name"] for edit in edits] == ["ariz.adapter"]
