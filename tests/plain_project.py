"""A suite with no repair, as most users have, run green and then red through the real plugin."""

import re
from pathlib import Path
from typing import NamedTuple

from invoice_project import TEST, run_pytest

CONFIG = """
[profiles.default]
model = "python:copier:model"

[organs.total]
prompt = "Give the total."
schema = { type = "number" }

[organs.count]
prompt = "Give the count."

[suites.bills]
tasks = "bills.csv"
"""
MODEL = """
import os

def model(request):
    return "no" if os.environ.get("WORSE") and "bill" not in request.task else request.task[-1]

model.repeatable = True
"""
ROWS = "input,expected,route\nbill 1,1,total\nbill 2,0,total\npens 3,3,count\ncups 4,4,count\n"


class Run(NamedTuple):
    terminal: str
    verbose: str
    folder: Path


def run_green_and_red(folder):
    files = {"gigachad.toml": CONFIG, "copier.py": MODEL, "test_bills.py": TEST, "bills.csv": ROWS}
    for name, text in files.items():
        (folder / name).write_text(text)

    def printed(status, *words, **environment):
        done = run_pytest(folder, "-m", "bills", *words, **environment)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def run(name, status, **environment):
        ways = ((), ("--verbosity=1",))
        texts = (printed(status, f"--gigachad-out={name}", *way, **environment) for way in ways)
        return Run(*texts, folder / name)

    printed(0, "--gigachad-update")
    return {"green": run("green", 0), "red": run("red", 1, WORSE="1")}


def lab_words(text):
    """`7b` must stand apart from the digits of a hash."""
    words = r"chain|rescue|conductance|organ|wound|shim|repair|(?<![\da-f])7b(?![\da-f])"
    return re.findall(rf"(?i)\S*(?:{words})\S*", text)
