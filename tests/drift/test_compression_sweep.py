"""`gigachad sweep` over precision and sparsity."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest

from drift_project import CONFIG, INPUTS
from gigachad.tools.sweep.choosing import chosen

PRECISIONS = "--precision fp32 --precision int8 --precision int4"


def gate(limits):
    Path("gigachad.toml").write_text(f"{CONFIG}[gates.words]\n{limits}")


def test_each_figure_is_that_of_its_own_command(command):
    gate("max_kl = 0.01")
    sweep = command(f"sweep words {PRECISIONS} --out out --format=json")
    fp32, int8, int4 = sweep["rows"]
    drift = command("drift base base --suite words --precision int4 --json")
    assert (fp32["kl"], int4["kl"], int4["kl_interval"]) == (0, drift["kl"], drift["kl_interval"])
    Path("inputs").write_text("\n\n".join(INPUTS.values()))
    alone = command("perplexity base inputs --precision int4 --json")
    assert int4["perplexity"] == alone["perplexity"]
    assert fp32["size_bytes"] > int8["size_bytes"] > int4["size_bytes"]
    assert all(row["tokens_per_second"] > 0 for row in sweep["rows"])
    assert [row["failed_gates"] for row in sweep["rows"]] == [[], [], ["words.max_kl"]]
    assert sweep["smallest"]["precision"] == "int8"
    assert "The smallest that passes the gates: int8" in Path("out/sweep.md").read_text()
    last = list(csv.DictReader(Path("out/sweep.csv").read_text().splitlines()))[-1]
    assert float(last["kl_low"]) < float(last["kl"]) < float(last["kl_high"])


def test_pruned_variants_are_those_of_prune_and_are_no_smaller(command, monkeypatch):
    pytest.importorskip("numba")
    gate("max_kl = 100")
    line = "sweep words --sparsity 0 --sparsity 0.4 --method physarum --method magnitude --out out"
    sweep = command(f"{line} --format=json")
    rows = {row["method"]: row for row in sweep["rows"]}
    assert (len(sweep["rows"]), len({row["size_bytes"] for row in rows.values()})) == (3, 1)
    assert sweep["smallest"]["sparsity"] == sweep["fastest"]["sparsity"] == 0
    for method in ("physarum", "magnitude"):
        command(f"prune base {method} --sparsity 0.4 --method {method}")
        assert rows[method]["kl"] == command(f"drift base {method} --suite words --json")["kl"]
    page = Path("out/sweep.html").read_text()
    assert [plot.count("<circle") for plot in re.findall("<svg.*?</svg>", page)] == [3, 4, 3, 4]
    monkeypatch.setattr("gigachad.tools.sweep.pruning.prune_model", None)
    assert "they save no bytes or time" in command(line)


def test_the_original_stands_in_only_where_there_is_no_baseline(command):
    gate("max_kl = 0.01")
    sweep = command("sweep words --precision int4 --out out --format=json")
    assert (len(sweep["rows"]), sweep["baseline"], sweep["smallest"]) == (1, None, None)
    assert "No variant passes the gates" in Path("out/sweep.md").read_text()
    command("sweep words --model cpu:moved --precision fp32 --out out")
    Path("out/original-baselines").rename("baselines")
    sweep = command("sweep words --model cpu:base --model cpu:moved --precision fp32 --format=json")
    assert sweep["baseline"] == "baselines/default/words.json"
    assert [(row["kl"] > 0, row["passes_gates"]) for row in sweep["rows"]] == [
        (False, False),
        (True, True),
    ]


def test_another_tokenizer_is_scored_but_gets_no_drift(command):
    Path("foreign").rename("<b>")
    line = "sweep words --model cpu:base --model cpu:<b> --precision fp32 --out out --format=json"
    row = command(line)["rows"][1]
    assert (row["rank"], row["kl"], row["perplexity"]) == (1, None, None)
    assert "different tokenizers" in row["notes"][0]
    assert "<b>" not in Path("out/sweep.html").read_text()


def test_noise_does_not_make_a_pruned_copy_the_fastest():
    def row(precision, sparsity, speed, kl):
        settings = dict.fromkeys(("model", "method", "organ", "results", "size_bytes"))
        figures = {"tokens_per_second": speed, "kl": kl, "passes_gates": kl < 1}
        return settings | figures | {"precision": precision, "sparsity": sparsity}

    rows = [row("int8", 0.1, 120, 0.2), row("int8", 0, 100, 0.1), row("fp32", 0, 50, 0)]
    fastest = chosen([*rows, row("int4", 0, 200, 2)])["fastest"]
    assert (fastest["precision"], fastest["sparsity"]) == ("int8", 0)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--sparsity 22", "such as 0.22"),
        ("--sparsity nan", "such as 0.22"),
        ("--sparsity 0.1 --sparsity 0.10", "given twice"),
        ("--method magnitude", "give a --sparsity"),
        ("--model python:model:small --sparsity 0.1", "would change nothing"),
    ],
)
def test_a_mistake_is_refused_before_any_model_runs(command, words, cause):
    assert cause in command(f"sweep words {words}", status=2)
    assert not Path("reports").exists()


def test_the_manuals_table_is_the_evidence():
    script = Path(__file__).parents[2] / "benchmarks/compression_table.py"
    subprocess.run([sys.executable, script, "--check"], check=True)
