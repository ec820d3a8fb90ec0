"""What stored answers save: whole pytest commands, with nothing stored and again.

python benchmarks/reuse.py [--json reports/evidence/reuse.json]

The models must have been converted already, as they are after `make ariz`.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gigachad.backends.cpu.builder import instruction_set

ROOT = Path(__file__).resolve().parents[1]


def timed(scratch: Path, *options: str) -> tuple[float, list[Any]]:
    command = [sys.executable, "-m", "pytest", "-q", "-m", "ariz", f"--gigachad-out={scratch}/out"]
    started = time.perf_counter()
    subprocess.run([*command, *options], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    seconds = round(time.perf_counter() - started, 2)
    rows = json.loads((scratch / "out/summary.json").read_text())["rows"]
    return seconds, [(row["final"], row["ok"], row["scores"]) for row in rows]


def main_job(scratch: Path) -> dict[str, Any]:
    first, rows = timed(scratch, "--gigachad-runs=5", "--gigachad-fresh")
    again, reused = timed(scratch, "--gigachad-runs=5")
    return {"first": first, "again": again, "ratio": first / again, "same_rows": rows == reused}


def one_edit(scratch: Path) -> dict[str, Any]:
    file = scratch / "tasks.jsonl"
    lines = (ROOT / "suites/tasks/ariz.jsonl").read_text().splitlines()[:30]
    options = [f"--gigachad-tasks=ariz={file}", "--gigachad-policy=organ_only"]
    options += [f"--gigachad-baselines={scratch}/baselines", "--gigachad-update"]
    edited = json.loads(lines[0])
    edited["input"] += f" It is case {time.time_ns() % 10**6}."  # So that no earlier run has it.
    file.write_text("\n".join([json.dumps(edited), *lines[1:]]))
    again, reused = timed(scratch, *options)
    first, rows = timed(scratch, *options, "--gigachad-fresh")
    return {"first": first, "again": again, "ratio": first / again, "same_rows": rows == reused}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        figures = {"unchanged": main_job(Path(scratch)), "one_edited": one_edit(Path(scratch))}
    print(text := json.dumps({"instruction_set": instruction_set()} | figures, indent=1))
    if arguments.json:
        arguments.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
