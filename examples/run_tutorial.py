"""Follow every code block of the README and the tutorial in empty folders, from a fresh wheel.

    python examples/run_tutorial.py [--folder DIR] [--venv DIR]

A block's opening line says what to do with it. `sh` is run and must exit 0, or as `exit=` lists;
`sh install` is run in the checkout. `file=` and `append=` write a file, `set=` replaces a setting's
line, and `from=` quotes a file. `text` is part of what the last command printed; `text varies` is
so only on the processor that the pages were written on. Any other block is an error.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from from_wheel import VENV_HELP, installed
from pages import README, TUTORIAL, Block, blocks, missing_line

from gigachad.backends.cpu.builder import instruction_set

WRITTEN_ON = "x86_64 avx2 onnxruntime-1.32"


class Reader:
    def __init__(self, project: Path, environment: dict[str, str]) -> None:
        project.mkdir(parents=True)
        self.project, self._environment, self._printed = project, environment, ""

    def follow(self, block: Block) -> None:
        match block:
            case Block("sh", {"install": _}):
                pass  # `installed` has run it.
            case Block("sh", options, text):
                self.run(text, options.get("exit", "0"))
            case Block("text", options, text):
                self._compare(text, varies="varies" in options)
            case Block(_, {"file": name}, text):
                (self.project / name).write_text(text, encoding="utf-8")
            case Block(_, {"append": name}, text):
                self._rewrite(name, r"\Z", text)
            case Block(_, {"set": name}, text):
                self._rewrite(name, rf"(?m)^{text.split()[0]} = .*\n", text)
            case Block(_, {"from": name}, text):
                if text not in (self.project / name).read_text(encoding="utf-8"):
                    sys.exit(f"{name} does not hold:\n{text}")
            case _:
                sys.exit(f"nothing runs or checks this block:\n{block.text}")

    def run(self, command: str, statuses: str) -> None:
        print(f"\n$ {command.rstrip()}", flush=True)
        done = subprocess.run(
            ["sh", "-ec", command],
            cwd=self.project,
            env=self._environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self._printed = done.stdout
        print(done.stdout, end="", flush=True)
        if str(done.returncode) not in statuses.split(","):
            sys.exit(f"exit status {done.returncode} from: {command}")

    def _rewrite(self, name: str, pattern: str, text: str) -> None:
        path = self.project / name
        whole = re.sub(pattern, lambda _: text, path.read_text(encoding="utf-8"), count=1)
        path.write_text(whole, encoding="utf-8")

    def _compare(self, shown: str, *, varies: bool) -> None:
        exact = instruction_set() == WRITTEN_ON
        if (exact or not varies) and (line := missing_line(shown, self._printed, exact=exact)):
            sys.exit(f"the page shows a line that was not printed:\n{line}")


def follow_readme(reader: Reader) -> None:
    """Its red run comes before the commands, and the diff in it says which edit to make."""
    test, red, *steps = blocks(README)
    for block in (test, *steps):
        reader.follow(block)
    old, new = re.findall(r"(?m)^  [-+] (.*)", red.text)
    reader.follow(test._replace(text=test.text.replace(old, new)))
    gate = steps[-1].text.splitlines()[-1].partition(" #")[0].rstrip()
    reader.run(f"{gate} --gigachad-out=red", "1")
    reader.follow(red)


def follow_tutorial(reader: Reader) -> None:
    for block in blocks(TUTORIAL):
        reader.follow(block)
    runs = reader.project / "reports" / "runs"
    # A step that may be red must be red for the reason that the tutorial gives, and no other.
    for run in runs.glob("*/"):
        allowed = ("_rate", ".scores.fields", ".baseline", ".max_kl")
        if others := {name for name in failed_gates(run) if not name.endswith(allowed)}:
            sys.exit(f"{', '.join(sorted(others))} failed in {run}")
    int4 = json.loads((runs / "int4" / "summary.json").read_bytes())
    if "model.precision" not in int4["comparisons"].get("invoices", {}).get("changed", ()):
        sys.exit("int4 was not compared with its original")
    if "invoices.max_kl" not in failed_gates(runs / "drift"):
        sys.exit("int4 passed the gate on drift")


def failed_gates(run: Path) -> set[str]:
    gates = json.loads((run / "summary.json").read_bytes())["gates"]
    return {gate["name"] for gate in gates if gate["status"] == "fail"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--folder", type=Path, help="a new folder to keep both projects in")
    parser.add_argument("--venv", type=Path, metavar="DIR", help=VENV_HELP)
    arguments = parser.parse_args()
    if arguments.folder and arguments.folder.exists():
        parser.error(f"{arguments.folder} exists")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        environment = installed(arguments.venv or Path(scratch, "venv"))
        follow_readme(Reader(folder / "readme", environment))
        follow_tutorial(Reader(folder / "tutorial", environment))
    print("\nThe README and the tutorial ran to their ends.")


if __name__ == "__main__":
    main()
