"""One table as text, Markdown, CSV or JSON."""

import csv
import io
import json
from collections.abc import Iterable, Mapping

from gigachad.core.terminal import printable
from gigachad.results.page import Block, as_markdown, as_text

FORMATS = ("text", "markdown", "csv", "json")


def formatted(
    kind: str, document: object, blocks: Iterable[Block], rows: Iterable[Mapping[str, object]]
) -> str:
    """`document` is for JSON, `rows` for CSV, and `blocks` for people."""
    match kind:
        case "json":
            return json.dumps(document, indent=2) + "\n"
        case "csv":
            return _as_csv(list(rows))
        case "markdown":
            return as_markdown(blocks)
        case _:
            return as_text(blocks) + "\n"


def _as_csv(rows: list[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_inert, rows[0]))
    writer.writerows([_inert(row[key]) for key in rows[0]] for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, float):
        return round(value, 6)
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
    return value
