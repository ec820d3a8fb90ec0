"""Reading a file of records, whichever way it was saved."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text
from gigachad.tasks.binary_rows import parquet_rows, workbook_rows
from gigachad.tasks.json_rows import json_rows
from gigachad.tasks.row import MAX_UNPACKED, Columns, Row
from gigachad.tasks.table_rows import table_rows

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_BINARY = {".xlsx": workbook_rows, ".xlsm": workbook_rows, ".parquet": parquet_rows}
_UNREAD = {".xls", ".ods", ".numbers"}


def read_rows(
    path: Path, required: Iterable[str] = ("input",), optional: Iterable[str] = ()
) -> list[Row]:
    """Every record of a JSON Lines, JSON, YAML, CSV, TSV, Parquet or xlsx file, with its line.

    Columns named in `required` or `optional` come back in that spelling. A table's header is the
    row that holds one of the `required`; whether each row has a value there is the caller's check.
    """
    return rows_in(path, Columns(required, optional))


def rows_in(path: Path, columns: Columns) -> list[Row]:
    rows = _read(path, columns)
    if not rows:
        raise GigachadError(f"{path}:1: the file is empty: it has no rows")
    lines = Counter(row.line for row in rows)
    return [replace(r, position=n) if lines[r.line] > 1 else r for n, r in enumerate(rows, 1)]


def _read(path: Path, columns: Columns) -> list[Row]:
    packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if packed else path.name).suffix.lower()
    if suffix in _UNREAD:
        raise GigachadError(f"{path}: {suffix} files are not read; save it as xlsx or CSV (UTF-8)")
    if suffix in _BINARY:
        return _BINARY[suffix](path, columns)
    text = _unpack(path) if packed else read_text(path)
    if text.startswith("```") and (rest := text.rstrip()).endswith("\n```"):  # Copied from a chat.
        text = rest[rest.index("\n") : -3]
    if suffix in (".yaml", ".yml"):
        from gigachad.tasks.yaml_rows import yaml_rows

        return list(yaml_rows(path, text, columns))
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        return list(json_rows(path, text, columns))
    return table_rows(path, text, columns) if text.strip() else []


def _unpack(path: Path) -> str:
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MAX_UNPACKED + 1)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise GigachadError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > MAX_UNPACKED:
        raise GigachadError(f"{path}: over {MAX_UNPACKED >> 20} MiB unpacked; gunzip it first")
    return text
