"""Timing `pytest -m ariz` in this repository, from start to exit."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gigachad.core.task import Task
from gigachad.core.trace import Trace, read_trace

ROOT = Path(__file__).resolve().parents[1]


def time_ariz(model: str, tasks: Sequence[Task], runs: int = 1) -> tuple[float, Trace]:
    with TemporaryDirectory() as scratch:
        file, out = Path(scratch, "tasks.jsonl"), Path(scratch, "out")
        file.write_text("".join(json.dumps({"id": t.id, "input": t.input}) + "\n" for t in tasks))
        options = {"model": model, "fallback": "none", "policy": "organ_only", "runs": runs}
        options |= {"tasks": f"ariz={file}", "out": out, "baselines": Path(scratch, "baselines")}
        command = [sys.executable, "-m", "pytest", "-q", "-m", "ariz", "--gigachad-update"]
        command += ["--gigachad-fresh", *(f"--gigachad-{n}={v}" for n, v in options.items())]
        started = time.perf_counter()
        ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
        if ended.returncode:
            raise SystemExit(f"pytest failed:\n{ended.stdout[-3000:]}{ended.stderr[-3000:]}")
        trace = read_trace(out)
    answered = sum(not result.error for result in trace.results.values())
    if answered != len(tasks) * runs:
        raise SystemExit(f"{answered} of {len(tasks) * runs} tasks were answered")
    return seconds, trace
