"""`gigachad compare`: results or baselines side by side."""

import argparse
import json
from pathlib import Path

from gigachad.core.errors import GigachadError, unknown
from gigachad.results.page import as_markdown, as_text
from gigachad.results.side_by_side import as_csv, blocks, side_by_side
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
        choices=("text", "markdown", "csv", "json"),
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
    match arguments.format:
        case "json":
            print(json.dumps({"format": 1, "rows": rows}, indent=2))
        case "csv":
            print(as_csv(rows), end="")
        case "markdown":
            print(as_markdown(blocks(rows)), end="")
        case _:
            print(as_text(blocks(rows)))
    return 0
