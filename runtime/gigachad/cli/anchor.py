"""`gigachad anchor`."""

import json
import os
from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from gigachad.config import CONFIG_NAME, load_config
from gigachad.core.errors import GigachadError
from gigachad.core.settings import Config
from gigachad.core.terminal import printable
from gigachad.results.wording import plural
from gigachad.tools.history.anchor import always_solved, task_file
from gigachad.tools.history.cases import find_results
from gigachad.tools.history.output import note, write_new


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "results",
        type=Path,
        nargs="+",
        metavar="RESULT",
        help="a run's folder or trace; several, under different settings, give a margin",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .jsonl file")
    parser.add_argument("--suite", help="choose from this suite alone")
    parser.add_argument("--count", type=int, metavar="N", help="freeze the first N that qualify")


def main(arguments: Namespace) -> int:
    config, wanted = load_config(), arguments.count
    if wanted is not None and wanted < 1:
        raise GigachadError("--count must be at least 1")
    if arguments.out.suffix.lower() != ".jsonl":
        raise GigachadError(f"{arguments.out}: an anchor is JSON Lines; end its name in .jsonl")
    paths = find_results(*arguments.results)
    found = always_solved(paths, arguments.suite)
    summary = (
        f"the organ solved {len(found.solved)} of {plural(found.tried, 'task')}"
        f" in every run of {plural(len(paths), 'trace')}"
    )
    if len(found.solved) < (wanted or 1):
        raise GigachadError(f"{summary}, and the anchor needs {wanted or 'one'}; nothing written")
    tasks = found.solved[:wanted]
    write_new(arguments.out, task_file(tasks))
    note(f"Froze {plural(len(tasks), 'task')} in {arguments.out}: {summary}.")
    if len(paths) == 1:
        note("One result gives no margin: add one from another precision, seed or machine.")
    print(printable(_declaration(config, arguments.out)))
    return 0


def _declaration(config: Config, out: Path) -> str:
    """TOML to append, under a name that no other suite has."""
    place = out.resolve()
    taken = {
        name
        for name, suite in config.suites.items()
        if suite.tasks is None or (config.root / suite.tasks).resolve() != place
    }
    names = (f"anchor_{number}" if number > 1 else "anchor" for number in count(1))
    name = next(name for name in names if name not in taken)
    relative = Path(os.path.relpath(place, config.root.resolve())).as_posix()
    return (
        f"\n# Add this to {CONFIG_NAME}, and run it from a test file with:\n"
        f"#   @pytest.mark.{name}\n"
        f"#   def test_{name}(outcome): outcome.check()\n"
        f"# Then record its baseline with: pytest -m {name} --gigachad-update\n"
        f"[suites.{name}]\n"
        f"tasks = {json.dumps(relative, ensure_ascii=False)}\n"
        "must_pass = true"
    )
