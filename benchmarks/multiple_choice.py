"""`multiple_choice` beside lm-evaluation-harness: what each picks, and how long each takes.

python benchmarks/multiple_choice.py agreement PYTHON FILE... --json OUT
python benchmarks/multiple_choice.py time PYTHON FILE --json OUT

PYTHON has `lm_eval[hf]` installed, and each FILE is one of MMLU's headerless CSVs.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from lm_eval_peer import harness_output, run_harness

from gigachad import load_config
from gigachad.backends.cpu.builder import instruction_set
from gigachad.core.choices import likeliest
from gigachad.core.trace import read_trace
from gigachad.ledger import organ_fingerprint

ROOT = Path(__file__).resolve().parents[1]
METRICS = {"accuracy": "acc", "accuracy_norm": "acc_norm"}
SETTINGS = ["float32:16", "bfloat16:16", "float32:4", "float32:64", "bfloat16:64"]
Asked = tuple[str, ...]
"""A question and its choices."""


def run_ours(model: str, file: Path, out: Path, precision: str) -> float:
    options = {"model": f"cpu:{model}", "precision": precision, "tasks": f"mmlu={file.absolute()}"}
    options |= {"out": str(out.absolute()), "baselines": str(out.absolute() / "baselines")}
    command = [sys.executable, "-m", "pytest", "-q", "-m", "mmlu", "--gigachad-update"]
    command += ["--gigachad-fresh", *(f"--gigachad-{n}={v}" for n, v in options.items())]
    started = time.perf_counter()
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise SystemExit(f"pytest failed:\n{ended.stdout[-3000:]}{ended.stderr[-3000:]}")
    return time.perf_counter() - started


def our_rows(out: Path) -> dict[Asked, dict[str, Any]]:
    trace = read_trace(out)
    tasks = {task.id: task for task in trace.plans["mmlu"].tasks}
    return {
        (tasks[row.task].input, *tasks[row.task]["choices"]): row.scores
        | {"likelihoods": row.likelihoods}
        for row in trace.results.values()
    }


def picks(row: dict[str, Any], asked: Asked) -> tuple[int, int]:
    scaled = [value / len(text) for value, text in zip(row["likelihoods"], asked[1:], strict=True)]
    return likeliest(row["likelihoods"]), likeliest(scaled)


def agreement(options: argparse.Namespace, work: Path) -> dict[str, Any]:
    """Over the harness's rows: a row that a file repeats counts each time."""
    theirs: list[tuple[Asked, dict[str, Any]]] = []
    ours: dict[str, dict[Asked, dict[str, Any]]] = {"fp32": {}, "int8": {}}
    for file in options.files:
        for precision, rows in ours.items():
            if not ((out := work / f"{file.stem}-{precision}") / "summary.json").exists():
                run_ours(options.model, file, out, precision)
            rows |= our_rows(out)
    for file in options.files:
        if not harness_output(out := work / file.stem):
            run_harness(options.python, options.model, file, out, dtype="float32", batch=16)
        results, samples = harness_output(out) or ({}, [])
        for sample in samples:
            row = {name: sample[metric] for name, metric in METRICS.items()}
            row["likelihoods"] = [float(value) for value, _ in sample["filtered_resps"]]
            theirs.append(((sample["doc"]["question"], *sample["doc"]["choices"]), row))

    def figures(rows: list[dict[str, Any]]) -> dict[str, Any]:
        pairs = [(row, other, asked) for row, (asked, other) in zip(rows, theirs, strict=True)]
        both = [(picks(row, asked), picks(other, asked)) for row, other, asked in pairs]
        gaps = [
            abs(one - another)
            for row, other, _ in pairs
            for one, another in zip(row["likelihoods"], other["likelihoods"], strict=True)
        ]
        return right(rows) | {
            "same_pick": sum(one[0] == other[0] for one, other in both),
            "same_pick_norm": sum(one[1] == other[1] for one, other in both),
            "largest_likelihood_gap": round(max(gaps), 4),
        }

    found = {name: figures([rows[asked] for asked, _ in theirs]) for name, rows in ours.items()}
    lost = found["fp32"]["accuracy"] - found["int8"]["accuracy"]
    return {
        "files": [file.name for file in options.files],
        "rows": len(theirs),
        "distinct_rows": len(ours["fp32"]),
        "chance": 0.25,
        "harness": {"version": results["lm_eval_version"]} | right([row for _, row in theirs]),
        **found,
        "points_lost_by_int8": round(100 * lost / len(theirs), 2),
    }


def right(rows: list[dict[str, Any]]) -> dict[str, int]:
    return {name: round(sum(row[name] for row in rows)) for name in METRICS}


def timing(options: argparse.Namespace, work: Path) -> dict[str, Any]:
    """The harness's best run against our median. Both have the model on disk already."""
    [file], tried, best = options.files, {}, None
    first = work / "first.csv"
    first.write_text("Is it converted?,yes,no,maybe,later,A\n")
    run_ours(options.model, first, work / "first", options.precision)
    ours = [run_ours(options.model, file, work / f"ours-{n}", options.precision) for n in range(3)]
    for setting in options.settings:
        dtype, batch = setting.split(":")
        out = work / setting
        try:
            best = run_harness(
                options.python, options.model, file, out, dtype=dtype, batch=int(batch), limit=best
            )
            tried[setting], (results, samples) = round(best, 1), harness_output(out) or ({}, [])
        except subprocess.TimeoutExpired:
            tried[setting] = "stopped, as slower than an earlier setting"
    rows = list(our_rows(work / "ours-0").values())
    assert best is not None
    assert len(rows) == len(samples), "the two did not answer the same rows"
    return {
        "file": file.name,
        "rows": len(rows),
        "cores": len(os.sched_getaffinity(0)),
        "gigachad": {"precision": options.precision, "seconds": round(median(ours), 1)}
        | right(rows),
        "harness": {"version": results["lm_eval_version"], "seconds": round(best, 1)}
        | {name: round(sum(one[metric] for one in samples)) for name, metric in METRICS.items()}
        | {"settings": tried},
        "time_over_ours": round(best / median(ours), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["agreement", "time"])
    parser.add_argument("python", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--precision", default="int8", help="ours, when timing")
    parser.add_argument("--settings", nargs="+", default=SETTINGS, metavar="DTYPE:BATCH")
    parser.add_argument("--work", type=Path, help="keep the agreement's runs here, and reuse them")
    parser.add_argument("--json", type=Path, help="write the figures here too")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.job == "time":
            figures = timing(options, Path(scratch))
        else:
            figures = agreement(options, options.work or Path(scratch))
    about = {"model": f"cpu:{options.model}", "instruction_set": instruction_set()}
    parts = organ_fingerprint(load_config(ROOT), ["multiple_choice"])
    own = {name: text for name, text in parts.items() if name.startswith("multiple_choice.")}
    print(text := json.dumps(about | {"fingerprint": own} | figures, indent=1))
    if options.json:
        options.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
