"""A small project with scripted models, run through the real plugin."""

import json
import os
import subprocess
import sys

from gigachad.cli import main

CONFIG = """
[profiles.default]
model = "python:clerks:small"
fallback = "python:clerks:large"

[organs.bill]
prompt = "Give the total as JSON."
schema = { type = "object", required = ["total"], properties = { total.type = "number" } }

[suites.bills]
tasks = "bills.jsonl"
route = "bill"
policy = "escalate"
"""
CLERKS = """
import os


def large(request):
    return "no" if "never" in request.task else '{"total": %s}' % request.task.split()[-1]


def small(request):
    kind, total = request.task.split()[0], request.task.split()[-1]
    if kind == "fragile" and os.environ.get("WORSE"):
        return '{"total": 0}'
    if kind in ("organ", "fragile") or (kind == "wound" and request.organ == "wound"):
        return large(request)
    return "{total: %s,}" % total if kind == "shim" else "I would rather not."


small.repeatable = large.repeatable = True
"""
TEST = "import pytest\n\n@pytest.mark.bills\ndef test_bill(outcome):\n    outcome.check()\n"
KINDS = ("organ", "shim", "wound", "fallback", "never", "fragile")


def write_project(folder):
    rows = (
        {"id": f"needs-{kind}", "input": f"{kind} bill for {total}", "expected": {"total": total}}
        for total, kind in enumerate(KINDS, 41)
    )
    (folder / "bills.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "gigachad.toml").write_text(CONFIG)
    (folder / "clerks.py").write_text(CLERKS)
    (folder / "test_bills.py").write_text(TEST)


def run_pytest(folder, *words, **environment):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *words]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def gigachad(capsys, *words):
    """The exit status, and all that was printed."""
    return main(list(map(str, words))), "".join(capsys.readouterr())
