"""`gigachad compare`: results or baselines side by side."""

import argparse
from pathlib import Path

from gigachad.core.errors import GigachadError, unknown
from gigachad.results.formats import FORMATS, formatted
from gigachad.results.side_by_side import blocks, flat_row, side_by_side
from gigachad.results.sources import load_scores


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULT",
        help="a run's folder, trace or summary.json, a baseline file or a profile's folder of"
        " baselines; the others are paired with the first",
    )
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="text",
        help="how to print the table (default: text)",
    )
    parser.add_argument("--suite", metavar="NAME", help="show this suite alone")


def main(arguments: argparse.Namespace) -> int:
    rows = side_by_side([(str(path), load_scores(path)) for path in arguments.results])
    if arguments.suite is not None:
        suites = {row["suite"] for row in rows}
        if arguments.suite not in suites:
            raise GigachadError(unknown("suite", arguments.suite, suites))
        rows = [row for row in rows if row["suite"] == arguments.suite]
    document = {"format": 1, "rows": rows}
    print(formatted(arguments.format, document, blocks(rows), map(flat_row, rows)), end="")
    return 0
