"""`gigachad pairs`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from gigachad.config import load_config
from gigachad.results.wording import plural
from gigachad.tools.history.cases import find_traces
from gigachad.tools.history.output import note, write_new
from gigachad.tools.training.pairs import Format, Harvest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "traces", type=Path, nargs="+", metavar="TRACE", help="a trace, or a folder of traces"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a new file to write (default: standard output)"
    )
    parser.add_argument(
        "--format",
        choices=get_args(Format),
        default="repair",
        help="teach fixing an answer (default), answering right at once, or preferring the fix",
    )
    parser.add_argument(
        "--include-scored",
        action="store_true",
        help="keep the tasks of scored suites, whose scores then mean nothing for what you train",
    )


def main(arguments: Namespace) -> int:
    paths, form = find_traces(*arguments.traces), arguments.format
    harvest = Harvest(paths, load_config(), form, include_scored=arguments.include_scored)
    # ASCII, so that a model's control characters cannot drive a terminal.
    text = "".join(json.dumps(pair.row(form)) + "\n" for pair in harvest.pairs)
    if arguments.out is None:
        sys.stdout.write(text)
    elif text:
        write_new(arguments.out, text)
    tasks = {pair.task_id for pair in harvest.pairs}
    failed = len(harvest.pairs) + harvest.left_out.total()
    note(
        f"Exported {plural(len(harvest.pairs), 'pair')} on {plural(len(tasks), 'task')},"
        f" from {plural(failed, 'failed answer')}."
    )
    for cause, number in harvest.left_out.most_common():
        note(f"Left out {number:,}: {cause}.")
    if not text:
        note("Nothing was written. Harvest from a suite declared with `scored = false`.")
    return 0
