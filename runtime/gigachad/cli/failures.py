"""`gigachad failures`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gigachad.cli.new_suite import declaration, require_json_lines
from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.results.wording import plural
from gigachad.tools.history.anchor import task_file
from gigachad.tools.history.cases import find_results
from gigachad.tools.history.failures import recorded_failures
from gigachad.tools.history.output import note, write_new

_SETTINGS = ("recorded_answers = true", 'policy = "escalate"', "fallback = false")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("results", type=Path, nargs="+", metavar="RESULT", help="a folder or trace")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .jsonl file")


def main(arguments: Namespace) -> int:
    config = load_config()
    require_json_lines(arguments.out)
    tasks, left_out = recorded_failures(find_results(*arguments.results))
    for cause, number in left_out.most_common():
        note(f"Left out {number:,}: {cause}.")
    if not tasks:
        raise GigachadError("no organ's answer failed its check; nothing written")
    write_new(arguments.out, task_file(tasks))
    note(f"Wrote {plural(len(tasks), 'failed answer')} to {arguments.out}.")
    print(declaration(config, arguments.out, "rescue", _SETTINGS))
    return 0
