"""Traces written line by line, and a small project to read them in."""

import json
from pathlib import Path
from typing import NamedTuple

from gigachad.cli import main
from gigachad.core.records import Header, Node, Plan, Result
from gigachad.core.task import task_id
from gigachad.core.trace import TraceWriter
from gigachad.core.verdict import PASS, Verdict

GOOD, WRONG, BROKEN = '{"total": 5}', '{"total": 6}', "total is five"
REJECTED = Verdict(False, "invalid_json", "the answer is not JSON")
TIME = "2027-01-02T10:00:00.000+00:00"
CONFIG = """
[organs.sums]
prompt = "Give the total as JSON."
answer = "json"
verifier = "stored_runs:check_total"
"""


def check_total(output, task, organ):
    try:
        json.loads(output)
    except ValueError:
        return REJECTED
    return PASS


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def row(self, *start):
        """The cells of the one table row that starts with these."""
        [cells] = [
            cells
            for cells in map(str.split, self.out.splitlines())
            if cells[: len(start)] == list(start)
        ]
        return cells[len(start) :]


def project(folder, monkeypatch, capsys):
    """Enter a project with the organ `sums`, and return a way to run commands there."""
    (folder / "gigachad.toml").write_text(CONFIG)
    monkeypatch.chdir(folder)

    def gigachad(*words):
        return Ran(main([str(word) for word in words]), *capsys.readouterr())

    return gigachad


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def declare(text):
    with Path("gigachad.toml").open("a") as file:
        file.write(text)


class Run:
    def __init__(self, folder, tasks, *, suite="main", runs=1, scored=True):
        header = Header(
            time=TIME,
            version="0",
            profile="default",
            model="python:m:f",
            fallback=None,
            seed=0,
            organs=("sums", "ariz", "wound"),
        )
        self.path = Path(folder) / "trace.jsonl"
        self.writer = TraceWriter(self.path, header)
        self.plan(suite, tasks, runs=runs, scored=scored)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.writer.close()

    def plan(self, suite, tasks, *, runs=1, scored=True):
        self.suite = suite
        selected = {task.id: list(range(runs)) for task in tasks}
        self.writer.write(
            Plan(
                suite=suite,
                policy="escalate",
                fallback=True,
                tasks=list(tasks),
                runs=selected,
                scored=scored,
            )
        )

    def _case(self, task, run):
        names = {"suite": self.suite, "task": task.id, "run": run}
        return names | {"task_id": task_id(task.input), "route": task.route}

    def step(self, task, stage, output, verdict, *, run=0, **fields):
        asked = stage not in ("shim", "wound") and not (stage == "organ" and task.output)
        prompt = [{"role": "system", "content": "Add."}, {"role": "user", "content": task.input}]
        usual = {
            "id": f"n{len(self.writer.trace.nodes)}",
            "organ": "wound" if stage in ("draft", "wound") else task.route,
            "model": "python:m:f" if asked else None,
            "prompt": prompt if asked else [],
            "completion_tokens": 10 if asked else None,
        }
        step = {"parents": (), "stage": stage, "time": TIME, "output": output, "verdict": verdict}
        self.writer.write(Node(**self._case(task, run), **step, **usual | fields))

    def result(self, task, final, ok, *, run=0, **fields):
        code = "error" if fields.get("error") else "ok" if ok else "invalid_json"
        ending = {"ok": ok, "code": code, "reason": "", "final": final}
        self.writer.write(Result(**self._case(task, run), **ending, **fields))

    def answered(self, task, output=GOOD, *, ok=True, verdict=None, run=0, **fields):
        """The organ alone. `verdict` is the one reached without the key, where it differs."""
        verdict = (PASS if ok else REJECTED) if verdict is None else verdict
        self.step(task, "organ", output, verdict, run=run, **fields)
        self.result(task, output, ok, run=run, organ_ok=ok, resolved_by="organ" if ok else None)

    def repaired(self, task, broken=BROKEN, fixed=GOOD, *, by="wound", ok=True, run=0):
        self.step(task, "organ", broken, REJECTED, run=run)
        if by == "wound":
            self.step(task, "draft", "5", None, run=run)
        self.step(task, by, fixed, PASS, run=run)
        self.result(task, fixed, ok, run=run, resolved_by=by if ok else None)
