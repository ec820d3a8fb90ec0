"""`gigachad traffic`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.folders import state_folder
from gigachad.core.trace import read_trace
from gigachad.results.page import Block, Lines, Table, as_text
from gigachad.results.wording import plural
from gigachad.tools.history.cases import find_traces
from gigachad.tools.history.output import note
from gigachad.tools.history.traffic import Traffic


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        metavar="DIR",
        help="a folder of traces, at any depth (default: those of `gigachad run`)",
    )


def main(arguments: Namespace) -> int:
    folder = arguments.folder or state_folder() / "traces"
    if arguments.folder is None and not folder.exists():
        raise GigachadError(f"{folder}: `gigachad run` has left no trace yet; or give a folder")
    traffic, paths = Traffic(), find_traces(folder)
    for path in paths:
        try:
            traffic.add(read_trace(path))
        except GigachadError as error:
            if len(paths) == 1:
                raise
            note(f"not counted: {error}")
    print(as_text(_describe(traffic)))
    return 0 if traffic.traces == len(paths) else 2


def _describe(traffic: Traffic) -> list[Block]:
    rows = [
        (
            name,
            use.requests,
            f"{100 * use.requests / traffic.requests:.1f}",
            len(use.tasks),
            use.passed if use.judged else "-",
            use.errors,
            use.calls,
            use.tokens,
            use.last[:10],
        )
        for name, use in sorted(traffic.uses.items(), key=lambda item: (-item[1].requests, item[0]))
    ]
    headers = ("organ", "fired", "share %", "tasks", "passed", "errors", "calls", "tokens", "last")
    total = f"{plural(traffic.requests, 'request')} in {plural(traffic.traces, 'trace')}"
    endings = ", ".join(f"{number:,} {how}" for how, number in traffic.endings.most_common())
    never = f"Never fired: {', '.join(traffic.never_fired) or 'none'}."
    return [Table(headers, rows), Lines([f"{total}{': ' if endings else ''}{endings}.", never])]
