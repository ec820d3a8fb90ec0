"""Run the examples from the wheel, on the tiny profile: record, pass, and fail once made worse.

    python examples/run_examples.py [NAME ...] [--venv DIR]

The dependencies, `openai` among them, are those of the Python that runs this script.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from from_wheel import VENV_HELP, installed
from pages import CHECKOUT


class Example(NamedTuple):
    suite: str
    harm: str
    file: str
    pattern: str
    replacement: str
    red: set[str]
    """The gates that the harm must fail. Only rates, scores and floors may fail with them."""


EXAMPLES = {
    "triage": Example(
        "tickets",
        "the prompt loses its security examples",
        "gigachad.toml",
        r'.*output = "security".*\n',
        "",
        {"floors.recall.security"},
    ),
    "passages": Example(
        "questions",
        "the prompt asks for more than the passage says",
        "gigachad.toml",
        r"Answer the question in one short sentence\.",
        "Answer the question, and then add a fact of your own.",
        {"scores.faithful"},
    ),
    "assistant": Example(
        "stock",
        "the application forgets to send the tool's result",
        "shop.py",
        r"str\(count\)",
        '""',
        {"pass_rate"},
    ),
}
_MEASURES = re.compile(r"(organ_)?pass_rate|(scores|floors)\..*")


def run(name: str, project: Path, environment: dict[str, str]) -> None:
    example, left_out = EXAMPLES[name], shutil.ignore_patterns("baselines", "reports", ".*")
    shutil.copytree(CHECKOUT / "examples" / name, project, ignore=left_out)

    def gates(step: str, status: int, *words: str) -> dict[str, str]:
        command = ["pytest", "-q", "-m", example.suite, "--gigachad-profile=tiny", *words]
        print(f"\n{name}, {step}: {' '.join(command)}", flush=True)
        done = subprocess.run([*command, "--gigachad-out=out"], cwd=project, env=environment)
        if done.returncode != status:
            sys.exit(f"{name} broke: exit status {done.returncode} when {step}")
        found = json.loads((project / "out" / "summary.json").read_bytes())["gates"]
        return {gate["name"].removeprefix(f"{example.suite}."): gate["status"] for gate in found}

    gates("it is recorded", 0, "--gigachad-update")
    unchanged = gates("nothing has changed", 0)
    path = project / example.file
    path.write_text(re.sub(example.pattern, example.replacement, path.read_text()))
    failed = {gate for gate, status in gates(example.harm, 1).items() if status == "fail"}
    if not all(unchanged.get(gate) == "pass" and gate in failed for gate in example.red):
        sys.exit(f"{name} broke: {sorted(example.red)} should have passed and then failed")
    if others := sorted(gate for gate in failed if not _MEASURES.fullmatch(gate)):
        sys.exit(f"{name} broke: it is also red for {', '.join(others)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(EXAMPLES)}")
    parser.add_argument("--venv", type=Path, metavar="DIR", help=VENV_HELP)
    arguments = parser.parse_args()
    for name in set(arguments.names) - EXAMPLES.keys():
        parser.error(f"there is no example {name!r}")
    with tempfile.TemporaryDirectory() as scratch:
        environment = installed(arguments.venv or Path(scratch, "venv"))
        for name in arguments.names or EXAMPLES:
            run(name, Path(scratch, name), environment)
    print("\nEach example was green, and red once made worse.")


if __name__ == "__main__":
    main()
