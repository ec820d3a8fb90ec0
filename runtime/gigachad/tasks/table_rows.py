"""Records in CSV and TSV, as spreadsheets save them and people type them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gigachad.core.errors import GigachadError
from gigachad.tasks.row import Columns, Row

HEADER_WITHIN = 100
_DELIMITERS = ",\t;|"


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
    header = _find_header(path, lines, columns)
    names = _names(path, header, columns)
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
        if header.delimiter != "\t" or any(len(cells) != len(names) for _, cells in records):
            raise
    rows = []
    for line, cells in records:
        values = {name: cell for name, cell in zip(names, cells, strict=False) if cell.strip()}
        row = Row(path, line, values, header.delimiter)
        if any(cell.strip() for cell in cells[len(names) :]):
            raise row.error(
                f"{len(cells)} cells under a header of {len(names)}; "
                f"put double quotes around text that holds {header.delimiter!r}"
            )
        if values and not _repeats(cells, header):
            rows.append(row)
    return rows


def _repeats(cells: list[str], header: _Header) -> bool:
    """Whether this is the header again, as where two exports were joined."""
    return [cell.strip("\ufeff ") for cell in cells] == [cell.strip() for cell in header.cells]


def _find_header(path: Path, lines: list[str], columns: Columns) -> _Header:
    """The line and delimiter that give the most known names: a title may hold one by chance."""
    found = []
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = {columns.name(cell) for cell in cells}
            if not names.isdisjoint(columns.required):
                known = sum(name.partition(".")[0] in columns.known for name in names)
                found.append(_Header(known, number, delimiter, cells, f"{delimiter} " in line))
    if not found:
        number, line = next(((n, line) for n, line in enumerate(lines, 1) if line.strip()), (1, ""))
        raise GigachadError(
            f"{path}:{number}: no header with an `{columns.required[0]}` column in the first "
            f"{HEADER_WITHIN} lines; this line reads {line.strip()[:80]!r}"
        )
    best = max(found, key=lambda header: (header.known, -header.line, len(header.cells)))
    if len(best.cells) == 1:
        # With one column, nothing is a delimiter: a comma in a line is part of its text.
        return best._replace(delimiter="\x1f")
    return best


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
