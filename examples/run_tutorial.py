"""Follow the code blocks of docs/tutorial.md in an empty folder, from a freshly built wheel.

    python examples/run_tutorial.py [--quick] [--folder DIR] [--venv DIR]

A block's opening line says what to do with it: `sh` is run and must exit 0, or as `exit=` lists;
`file=` and `append=` write a file; `sh install` is replaced by installing the wheel; `--quick`
leaves out `sh slow`.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from from_wheel import CHECKOUT, VENV_HELP, installed

QUICK_TASKS = 8


class Block(NamedTuple):
    language: str
    options: dict[str, str]
    text: str


def blocks() -> Iterator[Block]:
    page = (CHECKOUT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for language, words, text in re.findall(r"(?ms)^```(\w+)([^\n]*)\n(.*?)^```$", page):
        yield Block(language, dict(word.partition("=")[::2] for word in words.split()), text)


def shrink(project: Path) -> None:
    """Switch to the tiny profile and the first few invoices."""
    config = project / "gigachad.toml"
    config.write_text(config.read_text().replace('profile = "default"', 'profile = "tiny"'))
    with (project / "invoices.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    with (project / "invoices.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows[: 1 + QUICK_TASKS])


def follow(project: Path, environment: dict[str, str], *, quick: bool) -> None:
    for language, options, text in blocks():
        if name := options.get("file") or options.get("append"):
            with (project / name).open("w" if "file" in options else "a", encoding="utf-8") as file:
                file.write(text)
        elif language == "sh" and "install" not in options and not (quick and "slow" in options):
            print(f"\n$ {text}", end="", flush=True)
            status = subprocess.run(["sh", "-ec", text], cwd=project, env=environment).returncode
            if str(status) not in options.get("exit", "0").split(","):
                sys.exit(f"the tutorial broke: exit status {status} from: {text}")
            if quick and text.startswith("gigachad init"):
                shrink(project)
    check_gates(project)
    if not quick and "invoices.max_kl" not in failed_gates(project / "reports/runs/drift"):
        sys.exit("the tutorial broke: int4 passed the gate on drift")


def failed_gates(run: Path) -> set[str]:
    gates = json.loads((run / "summary.json").read_bytes())["gates"]
    return {gate["name"] for gate in gates if gate["status"] == "fail"}


def check_gates(project: Path) -> None:
    """A step that may be red must be red for the reason that the tutorial gives, and no other."""
    for path in project.glob("reports/runs/*/summary.json"):
        allowed = ("_rate", ".scores.fields", ".baseline", ".max_kl")
        if others := {name for name in failed_gates(path.parent) if not name.endswith(allowed)}:
            sys.exit(f"the tutorial broke: {', '.join(sorted(others))} failed in {path}")
    last = json.loads((project / "reports/runs/int4/summary.json").read_bytes())
    if "model.precision" not in last["comparisons"].get("invoices", {}).get("changed", ()):
        sys.exit("the tutorial broke: int4 was not compared with its original")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"for CI: the tiny profile, {QUICK_TASKS} invoices, and this Python's dependencies",
    )
    parser.add_argument("--folder", type=Path, help="a new folder to keep the project in")
    parser.add_argument("--venv", type=Path, metavar="DIR", help=VENV_HELP)
    arguments = parser.parse_args()
    if arguments.folder and arguments.folder.exists():
        parser.error(f"{arguments.folder} exists")
    with tempfile.TemporaryDirectory() as scratch:
        project = (arguments.folder or Path(scratch, "project")).absolute()
        project.mkdir(parents=True)
        environment = installed(arguments.venv or project / ".venv", borrow=arguments.quick)
        follow(project, environment, quick=arguments.quick)
    print("\nThe tutorial ran to its end.")


if __name__ == "__main__":
    main()
