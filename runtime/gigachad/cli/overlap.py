"""`gigachad overlap`."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.pipeline.suites import load_suite
from gigachad.results.page import Lines, Table, as_text
from gigachad.results.wording import plural
from gigachad.tasks.tasks import load_tasks
from gigachad.tools.training.copies import CopyFinder
from gigachad.tools.training.overlap import find_overlaps
from gigachad.tools.training.scored import ScoredTasks


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="JSON Lines, JSON, CSV or text")
    parser.add_argument(
        "--suite", action="append", default=[], help="look for this suite, not every scored one"
    )
    parser.add_argument(
        "--tasks", type=Path, action="append", default=[], help="likewise for a task file"
    )


def main(arguments: Namespace) -> int:
    scored = _scored(arguments.suite, arguments.tasks)
    overlaps = find_overlaps(arguments.file, CopyFinder(scored.ids))
    rows = [
        (
            ", ".join(dict.fromkeys(scored.ids[overlap.task].values())),
            ", ".join(scored.ids[overlap.task]),
            "copy" if overlap.similarity >= 1 else "near copy",
            math.floor(100 * overlap.similarity),
            overlap.line,
            overlap.rows,
        )
        for overlap in overlaps
    ]
    table = Table(("task", "suites", "match", "similar %", "line", "rows"), rows)
    total = plural(len(scored.ids), "scored task")
    print(as_text([table, Lines([f"{arguments.file} holds {len(rows) or 'none'} of {total}."])]))
    return 1 if rows else 0


def _scored(suites: list[str], files: list[Path]) -> ScoredTasks:
    config, scored = load_config(), ScoredTasks()
    for name in suites:
        scored.add(name, load_suite(config, name))
    for path in files:
        scored.add(path.name, load_tasks(path))
    if not suites and not files:
        scored.add_declared(config)
    if not scored.ids:
        raise GigachadError(
            "there are no scored tasks to look for: declare a suite in gigachad.toml, "
            "or give --tasks FILE"
        )
    return scored
