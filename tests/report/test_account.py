"""How much the terminal and summary.md say, and in which words."""

import pytest

from gigachad.results.account import terminal_account
from plain_project import lab_words
from scripted_traces import Project


def ours(printed):
    return printed.partition(" gigachad =")[2].splitlines()[1:-1]


def test_a_green_run_takes_a_few_lines(plain_runs):
    assert ours(plain_runs["green"].terminal) == [
        "bills: 4 tasks x 1 run, profile default, python:copier:model",
        "3/4 right: 75.0% (95% interval 30.1-95.4), +0.0 points against the baseline",
        "scores: fields 50.0%, exact 100.0%",
        "1 of the 2 answers that passed the check were wrong",
        "4 tasks, input from `input`; 4 with a key, from `expected`",
        "",
        "Gates: green (0 failed, 7 passed, 0 not judged)",
        "",
        "results: green (report.html has every answer; -v prints the tables)",
    ]


def test_v_adds_the_misses_tables_and_every_gate(plain_runs):
    green = plain_runs["green"]
    for part in ("miss: ", "bills in detail", "bills against its baseline", "bills.errors"):
        assert part in "\n".join(ours(green.verbose))
        assert part not in green.terminal


@pytest.mark.parametrize("run", ["green", "red"])
def test_a_suite_with_no_repair_has_none_of_the_labs_words(plain_runs, run):
    terminal, verbose, folder = plain_runs[run]
    for text in (terminal, verbose, (folder / "summary.md").read_text()):
        assert ("Gates: RED" if run == "red" else "Gates: green") in text
        assert lab_words(text) == []


def test_the_labs_words_are_found():
    assert lab_words("by the Wound: organ_7b, a 7B, 07b1 and model") == [
        "Wound:",
        "organ_7b,",
        "7B,",
    ]


@pytest.mark.parametrize(("policy", "rows"), [("pick", 5), ("escalate", 0)])
def test_only_a_suite_that_picks_keeps_its_table_of_runs(tmp_path, policy, rows):
    project, scripts = Project(tmp_path), ["ooooo", ".wwww", "..fff"]
    project.record(scripts, policy=policy)
    text = terminal_account(project.run(scripts, policy=policy).summary, whole=False)
    table = [
        line.split() for line in text.splitlines() if line[:2] in ("0 ", "1 ", "2 ", "3 ", "4 ")
    ]
    assert "Gates: green" in text
    assert [row[1] for row in table] == ["1/3", "2/3", "3/3", "3/3", "3/3"][:rows]
    assert ("picks only/repair/fallback" in text) == bool(rows)
