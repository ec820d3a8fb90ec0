"""Time and memory of the main job, serial and under xdist. Linux only.

    python benchmarks/workers.py [--repeats N]

Memory is the sum of resident sizes over the run's processes, sampled five times a second.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tabulate import tabulate

ROOT = Path(__file__).parent.parent
RUNS = {
    "one run": [],
    "five runs": ["--gigachad-runs=5"],
    "five runs, -n 2": ["--gigachad-runs=5", "-n", "2"],
}


def resident_bytes(session: int) -> int:
    pages = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has just ended.
            if os.getsid(int(process.name)) == session:
                pages += int((process / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def measure(options: list[str]) -> tuple[float, float]:
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "pytest", "-m", "ariz", f"--gigachad-out={out}", *options]
        command.append("--gigachad-fresh")
        started, peak = time.perf_counter(), 0
        run = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, start_new_session=True)
        while run.poll() is None:
            peak = max(peak, resident_bytes(run.pid))
            time.sleep(0.2)
        if run.returncode:
            sys.exit(f"{' '.join(command)} failed")
        return time.perf_counter() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = range(parser.parse_args().repeats)
    rounds = [{name: measure(options) for name, options in RUNS.items()} for _ in repeats]
    rows = [
        (name, median(r[name][0] for r in rounds), median(r[name][1] for r in rounds))
        for name in RUNS
    ]
    print(tabulate(rows, ("", "seconds", "peak GB"), floatfmt=".2f"))


if __name__ == "__main__":
    main()
