"""`gigachad report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.files import write_text
from gigachad.core.terminal import printable
from gigachad.core.trace import read_trace, trace_path
from gigachad.report import REPORT_NAME, render
from gigachad.results.summary import summarise


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR", help="a run's folder, or its trace")
    parser.add_argument(
        "-o", "--out", type=Path, metavar="FILE", help=f"default: {REPORT_NAME} beside the trace"
    )


def main(arguments: Namespace) -> int:
    path = trace_path(arguments.run)
    out: Path = arguments.out or path.parent / REPORT_NAME
    if out.suffix.lower() not in (".html", ".htm"):
        raise GigachadError(f"{out}: the report's name must end in .html")
    trace = read_trace(path)
    write_text(out, render(trace, summarise(trace)))
    print(printable(str(out)))
    return 0
