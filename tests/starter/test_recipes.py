"""The tutorial and the CI recipe. examples/run_tutorial.py runs the tutorial on real models."""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from invoice_project import gigachad, run_pytest

CHECKOUT = Path(__file__).parents[2]
READER = """
import json
from gigachad.config import load_config
from gigachad.pipeline.suites import load_suite

ANSWERS = {task.input: task.expected for task in load_suite(load_config(), "invoices")}

def read(request):
    answer = ANSWERS[request.task]
    return json.dumps(answer if request.organ == "wound" else answer | {"supplier": "Invented Ltd"})
"""


def script(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(CHECKOUT / "examples")
        return runpy.run_path(str(CHECKOUT / "examples" / name))


PAGES = script("pages.py")
PRINTED = "24 tasks\n14/24 right: 58.3%\n  new:   Bonjour!\nGates: RED\n"


@pytest.mark.parametrize(
    ("shown", "exactly", "elsewhere"),
    [
        ("24 tasks\n[...]\n\nGates: RED", None, None),
        ("9/24 right: 37.5%", "9/24 right: 37.5%", None),
        ("  new:   Hello!", "  new:   Hello!", None),
        ("14/24 checked: 58.3%", "14/24 checked: 58.3%", "14/24 checked: 58.3%"),
        ("Gates: RED\n24 tasks", "24 tasks", "24 tasks"),
    ],
)
def test_output_that_was_not_printed_is_found(shown, exactly, elsewhere):
    assert PAGES["missing_line"](shown, PRINTED, exact=True) == exactly
    assert PAGES["missing_line"](shown, PRINTED, exact=False) == elsewhere


@pytest.mark.parametrize("language", ["", "python", "console"])
def test_a_block_that_nothing_runs_is_refused(language, tmp_path):
    (tmp_path / "page.md").write_text(f"```{language}\npytest\n```\n")
    (block,) = PAGES["blocks"](tmp_path / "page.md")
    reader = script("run_tutorial.py")["Reader"](tmp_path / "project", {})
    with pytest.raises(SystemExit, match="nothing runs or checks"):
        reader.follow(block)


@pytest.mark.parametrize("name", script("run_examples.py")["EXAMPLES"])
def test_an_example_takes_under_30_lines(name):
    own = [p for p in (CHECKOUT / "examples" / name).iterdir() if p.suffix in (".py", ".toml")]
    assert 0 < sum(len(path.read_text().splitlines()) for path in own) < 30


@pytest.fixture(scope="module")
def file_blocks():
    blocks = PAGES["blocks"](PAGES["TUTORIAL"])
    return [block for block in blocks if block.options.keys() & {"file", "append"}]


def test_the_organ_suite_and_test_take_at_most_15_lines(file_blocks):
    config, test = (block.text for block in file_blocks[:2])
    assert "[organs.invoice]" in config
    assert "def test_" in test
    assert len(list(filter(None, (config + test).splitlines()))) <= 15


def test_the_tutorials_files_get_audit_fuzzing_and_rescue(file_blocks, tmp_path, capsys):
    gigachad(capsys, "init", tmp_path)
    shutil.copy(CHECKOUT / "examples" / "invoices" / "invoices.csv", tmp_path)
    (tmp_path / "reader.py").write_text(READER)
    for block in file_blocks:
        with (tmp_path / (block.options.get("file") or block.options["append"])).open("a") as file:
            file.write(block.text)
    scripted = ("--gigachad-model=python:reader:read", "--gigachad-baselines=scripted")
    selection = ("-m", "invoices or audit or fuzz", "-k", "invoice")
    done = run_pytest(tmp_path, *selection, *scripted, "--gigachad-update")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "audit: invoice" in done.stdout
    repair = ("--gigachad-policy=escalate", "--gigachad-fallback=none")
    done = run_pytest(tmp_path, "-m", "invoices", *scripted, *repair)
    assert "repair rescued 24 of 24" in done.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="there is no actionlint on PATH")
def test_the_workflow_passes_actionlint():
    done = subprocess.run(["actionlint", CHECKOUT / "docs" / "workflow.yml"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
