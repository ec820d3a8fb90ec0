"""Judge the HumanEval reference solutions in the sandbox, beside one bare interpreter per task.

python benchmarks/sandbox.py HumanEval.jsonl.gz [--limit N]
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from gigachad import Task, verify
from gigachad.tasks.tasks import load_tasks


def reference(task: Task) -> str:
    return task.input + str(task.extra["canonical_solution"])


def sandboxed(task: Task) -> bool:
    return verify("code_skeleton", reference(task), task).ok


def bare_interpreter(task: Task) -> bool:
    """No isolation at all, so it is only ever given the published solutions."""
    program = f"{reference(task)}\n{task.tests}\ncheck({task.entry_point})\n"
    command = [sys.executable, "-I", "-S", "-c", program]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def timed(judge: Callable[[Task], bool], tasks: list[Task]) -> float:
    start = time.perf_counter()
    passed = sum(map(judge, tasks))
    seconds = time.perf_counter() - start
    print(f"{judge.__name__:<18}{passed}/{len(tasks)} passed in {seconds:.2f} s")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("humaneval", type=Path)
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    tasks = load_tasks(arguments.humaneval)[: arguments.limit]
    ours, bare = timed(sandboxed, tasks), timed(bare_interpreter, tasks)
    print(f"sandboxed / bare: {ours / bare:.2f}, with start-up and extraction included")
    empty = sum(verify("code_skeleton", f"{task.input}    pass\n", task).ok for task in tasks)
    print(f"empty bodies that pass: {empty}")


if __name__ == "__main__":
    main()
