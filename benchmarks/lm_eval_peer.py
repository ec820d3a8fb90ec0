"""Running lm-evaluation-harness on one of MMLU's files, with the prompt of `multiple_choice`."""

import csv
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

# The harness reads YAML, of which JSON is a part.
_TASK = {
    "task": "questions",
    "dataset_path": "json",
    "test_split": "test",
    "output_type": "multiple_choice",
    "doc_to_text": "Question: {{question}}\nAnswer:",
    "doc_to_choice": "choices",
    "doc_to_target": "key",
    "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
}


def run_harness(
    python: Path,
    model: str,
    file: Path,
    out: Path,
    *,
    dtype: str,
    batch: int,
    limit: float | None = None,
) -> float:
    """The seconds that its whole command took, of at most `limit`."""
    out.mkdir(parents=True, exist_ok=True)
    with file.open(encoding="utf-8", newline="") as table:
        rows = [
            {"question": question, "choices": choices, "key": "ABCD".index(key)}
            for question, *choices, key in csv.reader(table)
        ]
    data = out.absolute() / "rows.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    task = _TASK | {"dataset_kwargs": {"data_files": {"test": str(data)}}}
    (out / "task.yaml").write_text(json.dumps(task))
    command = [python, "-m", "lm_eval", "--tasks", out / "task.yaml", "--device", "cpu"]
    command += ["--model", "hf", "--model_args", f"pretrained={model},dtype={dtype}"]
    command += ["--batch_size", str(batch), "--log_samples", "--output_path", out]
    settings = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(out / "cache")}
    started = time.perf_counter()
    with (out / "log.txt").open("w") as log:
        status = subprocess.call(command, env=settings, stdout=log, stderr=log, timeout=limit)
    if status:
        raise SystemExit(f"the harness failed:\n{(out / 'log.txt').read_text()[-3000:]}")
    return time.perf_counter() - started


def harness_output(out: Path) -> tuple[dict[str, Any], list[dict[str, Any]]] | None:
    """The results and the samples of the last run that ended there."""
    results, samples = (sorted(out.glob(f"*/{name}_*")) for name in ("results", "samples"))
    if not samples:
        return None
    lines = samples[-1].read_text(encoding="utf-8").split("\n")
    return json.loads(results[-1].read_text()), [json.loads(line) for line in lines if line]
