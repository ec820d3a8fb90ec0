import csv
import io
import json
from pathlib import Path

import pytest

from gigachad.cli import main
from gigachad.core.trace import TraceWriter
from scripted_traces import records


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(["compare", *words]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def write_run(folder, scripts, **options):
    header, *rest = records(scripts, **options)
    writer = TraceWriter(Path(folder, "trace.jsonl"), header)
    for record in rest:
        writer.write(record)
    writer.close()


@pytest.mark.parametrize(
    "source",
    ["old", "old/trace.jsonl", "summary.json", "baselines/default", "baselines/default/ariz.json"],
)
def test_every_kind_of_source_gives_the_same_figures(project, compare, source):
    Path("summary.json").write_text(json.dumps(project.record("ooo.").summary))
    write_run("old", "ooo.")
    write_run("new", "o..w", parts={"model.spec": "cpu:tiny"})
    old, new = json.loads(compare(source, "new", "--format=json"))["rows"]
    assert (old["pass_rate"]["rate"], new["pass_rate"]["rate"]) == (0.75, 0.5)
    assert new["differences"]["pass_rate"]["difference"] == -0.25
    assert new["differences"]["organ_pass_rate"]["difference"] == -0.5
    assert (new["lost"], new["gained"]) == (["T01", "T02"], ["T03"])
    assert new["changed"] == {"model.spec": ["cpu:small", "cpu:tiny"]}
    assert (old["tokens_per_case"], old["seconds_per_case"]) == (100, 0.5)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_setups_that_no_gate_may_pair_are_compared_and_named(compare, form):
    write_run("alone", "o...", policy="organ_only")
    write_run("rescued", "oww?")
    printed = compare("alone", "rescued", f"--format={form}")
    assert "25.0% (4.6-69.9)" in printed
    assert "+66.7 (" in printed
    assert "rescued: gained T01, T02" in printed
    assert "policy (organ_only -> escalate)" in printed
    assert "0 errors and 1 missing count as misses" in printed


def test_csv_holds_numbers_and_no_formula(compare):
    write_run("a", {"=1+1": "o", "b": "o"})
    write_run("@b", {"=1+1": ".", "b": "o"})
    _, row = csv.DictReader(io.StringIO(compare("a", "@b", "--format=csv")))
    assert (row["result"], row["lost"], row["pass_rate_difference"]) == ("'@b", "'=1+1", "-0.5")


def test_results_with_no_task_in_common_have_no_difference(compare):
    write_run("a", {"x": "o"})
    write_run("b", {"y": "."})
    assert "b: paired on 0 tasks" in compare("a", "b")


def test_one_suite_can_be_chosen(project, compare):
    project.record("oo")
    project.record("oo", suite="code")
    assert "ariz" not in compare("baselines/default", "--suite=code")
    assert "did you mean 'code'" in compare("baselines/default", "--suite=cod", status=2)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("absent", None, "absent: No such file"),
        (".", None, "no results here"),
        ("a.json", "{", "a.json:1: not valid JSON"),
        ("a.json", '{"suites": {"ariz": 1}}', "not a gigachad baseline or summary"),
        ("a.jsonl", "", "not a gigachad trace"),
    ],
)
def test_bad_input_names_its_cause(compare, name, text, cause):
    if text is not None:
        Path(name).write_text(text)
    assert cause in compare(name, status=2)
