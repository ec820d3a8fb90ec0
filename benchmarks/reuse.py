"""What stored answers save: whole pytest commands, with nothing stored and again.

python benchmarks/reuse.py [--only JOB] [--json reports/evidence/reuse.json]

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
PROJECT = """
[organs.mine]
extends = "ariz"
verifier = "checks:check"

[suites.ariz]
tasks = "tasks.jsonl"
route = "mine"
policy = "organ_only"
"""
TEST = "import pytest\n\n@pytest.mark.ariz\ndef test_task(outcome):\n    outcome.check()\n"


def timed(scratch: Path, *options: str, root: Path = ROOT) -> tuple[float, list[Any]]:
    command = [sys.executable, "-m", "pytest", "-q", "-m", "ariz", f"--gigachad-out={scratch}/out"]
    started = time.perf_counter()
    subprocess.run([*command, *options], cwd=root, check=True, stdout=subprocess.DEVNULL)
    seconds = round(time.perf_counter() - started, 2)
    rows = json.loads((scratch / "out/summary.json").read_text())["rows"]
    return seconds, [(row["final"], row["ok"], row["scores"]) for row in rows]


def compared(scratch: Path, *options: str, root: Path = ROOT) -> dict[str, Any]:
    """The store is used before the fresh run, which must not be what fills it."""
    again, reused = timed(scratch, *options, root=root)
    first, rows = timed(scratch, *options, "--gigachad-fresh", root=root)
    found = {"first": first, "again": again, "ratio": first / again, "same_rows": rows == reused}
    return found | {"instruction_set": instruction_set()}


def unchanged(scratch: Path) -> dict[str, Any]:
    timed(scratch, "--gigachad-runs=5")
    return compared(scratch, "--gigachad-runs=5")


def recorded(scratch: Path) -> list[str]:
    """A project of 30 tasks with its baseline. Returns the tasks' lines."""
    lines = (ROOT / "suites/tasks/ariz.jsonl").read_text().splitlines()[:30]
    (scratch / "tasks.jsonl").write_text("\n".join(lines))
    (scratch / "checks.py").write_text("def check(output): return 'resources' in output")
    (scratch / "gigachad.toml").write_text(PROJECT)
    (scratch / "test_mine.py").write_text(TEST)
    timed(scratch, "--gigachad-update", root=scratch)
    return lines


def check_edited(scratch: Path) -> dict[str, Any]:
    recorded(scratch)
    (scratch / "checks.py").write_text("def check(output): return 'candidate_moves' in output")
    return compared(scratch, root=scratch)


def one_edited(scratch: Path) -> dict[str, Any]:
    first, *rest = recorded(scratch)
    edited = json.loads(first)
    edited["input"] += f" It is case {time.time_ns() % 10**6}."  # So that no earlier run has it.
    (scratch / "tasks.jsonl").write_text("\n".join([json.dumps(edited), *rest]))
    return compared(scratch, "--gigachad-update", root=scratch)


def main() -> None:
    jobs = {job.__name__: job for job in (unchanged, one_edited, check_edited)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--json", type=Path, help="other jobs' figures in it are kept")
    arguments = parser.parse_args()
    target = arguments.json
    figures = json.loads(target.read_text()) if target and target.exists() else {}
    for name in arguments.only:
        with TemporaryDirectory() as scratch:
            figures[name] = jobs[name](Path(scratch))
    print(text := json.dumps(figures, indent=1))
    if target:
        target.write_text(text + "\n")


if __name__ == "__main__":
    main()
