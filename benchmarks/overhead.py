"""What the harness itself costs, when the model costs nothing.

    python benchmarks/overhead.py [--peers DIR] [--json FILE]

Every figure is of a whole process: the median of alternating repeats, after one to warm up.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

PYTEST = [sys.executable, "-m", "pytest", "-q"]
GIGACHAD = str(Path(sys.executable).with_name("gigachad"))
ROUTES = {"declared": "plain", "ordinary": None}
TASK = "A kettle must boil fast, but a stronger element trips the fuse in flat {}. Resolve."
ANSWER = {
    "technical_contradiction": "A stronger element speeds up boiling but overloads fuse NUMBER.",
    "physical_contradiction": "The element must be strong to heat water and weak to draw less.",
    "ifr": "The kettle boils quickly by itself while the fuse stays intact.",
    "resources": ["idle time", "kettle base", "steam heat"],
    "triz_operators": ["10 Preliminary action", "1 Segmentation"],
    "candidate_moves": [
        "Store heat in the kettle base between uses.",
        "Boil only one cup at a time in a small chamber over the element.",
    ],
}
# No two answers are the same, so no verdict can be reused.
MODEL = f"""
def answer(text):
    return {json.dumps(ANSWER)!r}.replace("NUMBER", text.split()[-2].rstrip("."))

def model(request):
    return answer(request.task)

model.repeatable = True

def has_moves(output):
    return "candidate_moves" in output
"""
CONFIG = """
[profiles.default]
model = "python:instant:model"

[organs.plain]
prompt = "Resolve the contradiction."
verifier = "instant:has_moves"
"""
SUITE = """
[suites.load]
tasks = "tasks.jsonl"
route = "{route}"
"""
OUR_TEST = """
import pytest

@pytest.mark.load
def test_task(outcome):
    outcome.check()
"""
BARE_TEST = """
import json, pytest
from instant import answer, has_moves

ROWS = [json.loads(line) for line in open("tasks.jsonl")]

@pytest.mark.parametrize("row", ROWS, ids=[row["id"] for row in ROWS])
def test_task(row):
    assert has_moves(answer(row["input"]))
"""
GRADED_TEST = """
import json, pytest
from instant import answer, has_moves

ROWS = [json.loads(line) for line in open("tasks.jsonl")]

@pytest.mark.gigachad("load")
@pytest.mark.parametrize("row", ROWS, ids=[row["id"] for row in ROWS])
def test_task(row, llm, grade):
    grade(llm(row["input"]), expected="candidate_moves", scorer="contains")
"""
INSPECT_RUN = """
import inspect_ai
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from instant import answer

def reply(messages, *_):
    output = ModelOutput.from_content("mockllm", answer(messages[-1].text))
    output.usage = ModelUsage()
    return output

samples = json_dataset("tasks.jsonl")
for sample in samples:
    sample.target = "candidate_moves"
task = inspect_ai.Task(dataset=samples, scorer=includes())
[log] = inspect_ai.eval(task, get_model("mockllm/model", custom_outputs=reply), display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
"""


@dataclass
class Job:
    folder: Path
    command: list[str]
    status: int | None = 0
    """None where a pass and a miss are both fine."""
    samples: list[dict[str, float]] = field(default_factory=list)

    def run(self, *more: str) -> dict[str, float]:
        log = self.folder / "output.log"
        environment = os.environ | {"GIGACHAD_STATE": str(self.folder / "state")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        with log.open("w") as file:
            started = time.perf_counter()
            process = subprocess.Popen(
                [*self.command, *more], cwd=self.folder, env=environment, stdout=file, stderr=file
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ((0, 1) if self.status is None else (self.status,)):
            raise SystemExit(f"{' '.join(self.command)} failed:\n{log.read_text()[-3000:]}")
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return {"wall_s": seconds, "cpu_s": usage.ru_utime + usage.ru_stime, "peak_mb": megabytes}

    def medians(self) -> dict[str, float]:
        first, *warm = self.samples
        return {key: round(median(each[key] for each in warm or [first]), 3) for key in first}


def project(folder: Path, count: int, files: dict[str, str]) -> Path:
    rows = (json.dumps({"id": f"T{n}", "input": TASK.format(n)}) + "\n" for n in range(count))
    folder.mkdir()
    common = {"pytest.ini": "[pytest]\n", "instant.py": MODEL, "tasks.jsonl": "".join(rows)}
    for name, text in (common | files).items():
        (folder / name).write_text(text)
    return folder


def ours(scratch: Path, route: str | None, count: int) -> Job:
    """With no route, the tasks are ordinary tests."""
    files = {"gigachad.toml": CONFIG, "test_load.py": GRADED_TEST}
    if route:
        files = {"gigachad.toml": CONFIG + SUITE.format(route=route), "test_load.py": OUR_TEST}
    job = Job(project(scratch / f"{route}-{count}", count, files), [*PYTEST, "-m", "load"])
    job.run("--gigachad-update", "--gigachad-out=first")
    # A line at a time: a child's peak memory is never reported as less than its parent's.
    with (job.folder / "first" / "trace.jsonl").open() as trace:
        if sum('"resolved_by":"organ"' in line for line in trace) != count:
            raise SystemExit(f"the instant answers no longer pass on {route}")
    return job


def make_jobs(scratch: Path, count: int, kinds: list[str], peers: Path | None) -> dict[str, Job]:
    bare = project(scratch / "bare", count, {"test_load.py": BARE_TEST})
    jobs = {"bare pytest": Job(bare, [*PYTEST, "-p", "no:gigachad"])}
    jobs |= {kind: ours(scratch, ROUTES[kind], count) for kind in kinds}
    if peers:
        from generation_peers.install import inspect

        python = inspect(peers).with_name("python")
        folder = project(scratch / "inspect", count, {"run.py": INSPECT_RUN})
        jobs["Inspect"] = Job(folder, [str(python), "run.py"])
    return jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=ROUTES, default=list(ROUTES))
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--peers", type=Path, metavar="DIR", help="install Inspect here, and run it"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        jobs = make_jobs(Path(scratch), arguments.tasks, arguments.only, arguments.peers)
        for _ in range(arguments.repeats + 1):
            for job in jobs.values():
                job.samples.append(job.run())
    found = {name: job.medians() for name, job in jobs.items()}
    for figures in found.values():
        figures["cpu_over_bare"] = figures["cpu_s"] / found["bare pytest"]["cpu_s"]
    record = {"tasks": arguments.tasks, "repeats": arguments.repeats, "jobs": found}
    print(text := json.dumps(record, indent=1))
    if arguments.json:
        arguments.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
