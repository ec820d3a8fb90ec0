"""`gigachad rescore`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import chain
from pathlib import Path

from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.results.page import Block, Lines, Table, as_text
from gigachad.results.wording import clipped, percent, plural
from gigachad.tools.history.cases import find_results, is_trace
from gigachad.tools.history.output import note
from gigachad.tools.history.rescore import Rescoring, rescore
from gigachad.tools.history.stored import from_rows, from_trace

FLIPS_SHOWN = 10


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "trace",
        type=Path,
        metavar="TRACE",
        help="a trace, a folder of traces, or rows of route, input, output and ok",
    )
    parser.add_argument("--all", action="store_true", help="list every verdict that changed")


def main(arguments: Namespace) -> int:
    config, path = load_config(), arguments.trace
    if path.is_dir() or is_trace(path):
        traces = (from_trace(trace, config) for trace in find_results(path))
        found = rescore(chain.from_iterable(traces), config)
    else:
        found = rescore(from_rows(path, config), config)
    for cause, number in found.unjudged.items():
        note(f"Left out {plural(number, 'case')}: {cause}.")
    if not found.tallies:
        raise GigachadError(f"{path}: there is no output that a verifier here can judge")
    notes = ["Each task counts once, by the share of its outputs that pass."]
    if found.settled:
        notes.append(f"Errors stay as failures: {plural(found.settled, 'output')}.")
    flips = _flips(found, None if arguments.all else FLIPS_SHOWN)
    print(as_text([_rates(found), Lines(notes), *flips]))
    return 0


def _rates(found: Rescoring) -> Table:
    rows = [
        (
            *names,
            len(tally.outputs),
            tally.outputs.total(),
            *(percent(float(rate)).removesuffix("%") for rate in (tally.old, tally.new)),
            f"{float(100 * (tally.new - tally.old)):+.1f}",
        )
        for names, tally in found.tallies.items()
    ]
    return Table(("organ", "answer", "tasks", "outputs", "old %", "new %", "difference"), rows)


def _flips(found: Rescoring, limit: int | None) -> list[Block]:
    if not found.flips:
        return [Lines(["No verdict changed."])]
    codes = Counter(verdict.code for _, verdict in found.flips if not verdict.ok)
    why = ", ".join(f"{number} {code}" for code, number in codes.most_common())
    counts = [
        f"Distinct outputs that now fail: {codes.total()}" + (f" ({why})." if why else "."),
        f"Distinct outputs that now pass: {len(found.flips) - codes.total()}.",
    ]
    rows = [
        (clipped(old.place, 60), old.route, old.answer, verdict.code, clipped(verdict.reason, 100))
        for old, verdict in found.flips[:limit]
    ]
    hidden = len(found.flips) - len(rows)
    return [
        Lines(counts),
        Table(("where", "organ", "answer", "now", "reason"), rows),
        Lines([f"and {hidden:,} more: --all lists them"] if hidden else []),
    ]
