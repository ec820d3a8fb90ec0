"""`gigachad anchor`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gigachad.cli.new_suite import declaration, require_json_lines
from gigachad.config import load_config
from gigachad.core.errors import GigachadError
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
    require_json_lines(arguments.out)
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
    print(declaration(config, arguments.out, "anchor", ["must_pass = true"]))
    return 0
