"""Records in CSV and TSV, as spreadsheets save them and people type them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from gigachad.core.errors import GigachadError
from gigachad.tasks.row import Columns, Row

HEADER_WITHIN = 100
_DELIMITERS = ",\t;|"
_QUOTED = re.compile('"[^"]*"?')
_ADVICE = (
    '. Give the suite columns = { input = "NAME", expected = "NAME" },'
    ' or without a header columns = ["input", "expected"]'
)
Records = list[tuple[int, list[str]]]
"""Each row's line and cells."""


class _Header(NamedTuple):
    known: int
    line: int
    delimiter: str
    cells: list[str]
    spaced: bool
    """Spaces after a delimiter are layout only if the header has them: code starts with spaces."""


def table_rows(path: Path, text: str, columns: Columns) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    lines = io.StringIO(text.rstrip("\x1a")).readlines()
    found = [
        header
        for delimiter in _DELIMITERS
        for header in _headers(_first_lines(lines, delimiter), delimiter, columns)
    ]
    if not any(header.known > 1 or "input" in map(columns.name, header.cells) for header in found):
        for delimiter in "\t" * (path.suffix.lower() == ".tsv") + _DELIMITERS:
            first = _QUOTED.sub("_", lines[0]).rstrip()
            spaced = first.count(f"{delimiter} ") == first.count(delimiter) > 0
            bare = _Header(0, 0, delimiter, [], spaced)
            with suppress(GigachadError):
                sample = list(islice(_records(path, lines, bare), HEADER_WITHIN))
                if names := _headerless(sample, columns):
                    found = [bare._replace(cells=names)]
                    break
    header = _best(path, found, columns, [(n, [x]) for n, x in enumerate(lines[:HEADER_WITHIN], 1)])
    if len(header.cells) == 1:
        # With one column, nothing is a delimiter: a comma in a line is part of its text.
        header = header._replace(delimiter="\x1f")
    elif header.line:
        header = header._replace(spaced=f"{header.delimiter} " in lines[header.line - 1])
    body = lines[header.line :]
    try:
        records = list(_records(path, body, header))
    except GigachadError:
        # Tab-separated text from a script has no quoting: its quotes are data.
        records = [
            (number, line.rstrip("\n").split("\t"))
            for number, line in enumerate(body, header.line + 1)
            if line.strip()
        ]
        if header.delimiter != "\t" or any(len(cells) != len(header.cells) for _, cells in records):
            raise
    return _rows(path, records, header, columns)


def has_header(records: Records, columns: Columns) -> bool:
    return any(_headers(records[:HEADER_WITHIN], ",", columns))


def sheet_rows(path: Path, records: Records, columns: Columns) -> list[Row]:
    """From a spreadsheet's cells, as text."""
    top = records[:HEADER_WITHIN]
    found = list(_headers(top, ",", columns))
    if not any(header.known > 1 for header in found) and (names := _headerless(top, columns)):
        found = [_Header(0, 0, ",", names, False)]
    header = _best(path, found, columns, top)
    width = max(len(cells) for _, cells in records)
    header = header._replace(cells=header.cells + [""] * (width - len(header.cells)))
    return _rows(path, [one for one in records if one[0] > header.line], header, columns)


def _rows(path: Path, records: Records, header: _Header, columns: Columns) -> list[Row]:
    names, rows = tuple(_names(path, header, columns)), []
    for line, cells in records:
        values = {name: cell for name, cell in zip(names, cells, strict=False) if cell.strip()}
        row = Row(path, line, values, header.delimiter, names)
        if any(cell.strip() for cell in cells[len(names) :]):
            raise row.error(
                f"{len(cells)} cells under a header of {len(names)}; "
                f"put double quotes around text that holds {header.delimiter!r}"
            )
        if values and not header.line and len(cells) < len(names) and path.suffix != ".xlsx":
            raise row.error(f"{len(cells)} cells, where the columns are {', '.join(names)}")
        if values and not _repeats(cells, header):
            rows.append(row)
    return rows


def _repeats(cells: list[str], header: _Header) -> bool:
    """Whether this is the header again, as where two exports were joined."""
    return [cell.strip("\ufeff ") for cell in cells] == [cell.strip() for cell in header.cells]


def _first_lines(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        yield number, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _headers(
    top: Iterable[tuple[int, list[str]]], delimiter: str, columns: Columns
) -> Iterator[_Header]:
    widths: set[int] = set()
    for number, cells in top:
        names = {columns.name(cell) for cell in cells if cell.strip()}
        known = sum(n.partition(".")[0] in columns.known or columns.marks_rows(n) for n in names)
        # Below a row as wide as itself, a lone word such as "question" is data.
        is_data = known < 2 and len(names) in widths - {1} and columns.required[0] not in names
        if any(map(columns.marks_rows, names)) and not is_data:
            yield _Header(known, number, delimiter, cells, False)
        widths.add(len(names))


def _headerless(top: Records, columns: Columns) -> list[str] | None:
    """The names that were given, or those of MMLU's form: a question, its options, a letter."""
    rows = [cells for _, cells in top if any(cell.strip() for cell in cells)]
    if columns.headerless:
        fits = sum(len(cells) == len(columns.headerless) for cells in rows) > len(rows) / 2
        return list(columns.headerless) if fits or len(columns.headerless) == 1 else None
    width = max((n for cells in rows for n, cell in enumerate(cells, 1) if cell.strip()), default=0)
    rows = [cells[:width] for cells in rows]
    letters = list(ascii_uppercase[: len(rows[0]) - 2]) if rows and len(rows[0]) > 3 else []
    if columns.hints and letters and all(cells[-1].strip() in letters for cells in rows):
        return ["question", *letters, "answer"]
    return None


def _best(path: Path, found: list[_Header], columns: Columns, top: Records) -> _Header:
    """The line and delimiter that give the most known names: a title may hold one by chance."""
    best = max(found, key=lambda one: (one.known, -one.line, len(one.cells)), default=None)
    if best and not (columns.headerless and best.line and best.known < 2):
        return best
    lines = ((number, ",".join(cells).strip()) for number, cells in top)
    number, line = next((one for one in lines if one[1]), (1, ""))
    cause = f"no header with an `{columns.required[0]}` column in the first {HEADER_WITHIN} lines"
    if columns.headerless:
        cause = f"`columns` names {len(columns.headerless)} columns, which the rows do not have"
    advice = "" if columns.headerless or not columns.hints else _ADVICE
    raise GigachadError(f"{path}:{number}: {cause}; this line reads {line[:80]!r}{advice}")


def _names(path: Path, header: _Header, columns: Columns) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header.cells, 1):
        name = columns.name(cell)
        if name in names and name.partition(".")[0] in columns.known:
            raise GigachadError(f"{path}:{header.line}: two columns are named {name!r}")
        names[f"{name} (column {number})".strip() if name in names or not name else name] = None
    return list(names)


def _records(path: Path, body: list[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        body, delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True
    )
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        cause = 'a quoted cell is not closed properly; inside quotes, write " as ""'
        raise GigachadError(f"{path}:{line}: {cause}") from None
