"""Reading a file of records, whichever way it was saved."""

import gzip
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text
from gigachad.tasks.json_rows import json_rows
from gigachad.tasks.row import Columns, Row
from gigachad.tasks.table_rows import table_rows

MAX_UNPACKED = 512 << 20
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_WORKBOOKS = {".xlsx", ".xls", ".ods", ".numbers", ".parquet"}


def read_rows(
    path: Path, required: Iterable[str] = ("input",), optional: Iterable[str] = ()
) -> list[Row]:
    """Every record of a JSON Lines, JSON, CSV or TSV file, gzipped or not, with its line.

    Columns named in `required` or `optional` come back in that spelling. A table's header is the
    row that holds one of the `required`; whether each row has a value there is the caller's check.
    """
    packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if packed else path.name).suffix.lower()
    if suffix in _WORKBOOKS:
        raise GigachadError(f"{path}: {suffix} files are not read; save it as CSV (UTF-8)")
    text = _unpack(path) if packed else read_text(path)
    columns = Columns(required, optional)
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        rows = list(json_rows(path, text, columns))
    else:
        rows = table_rows(path, text, columns) if text.strip() else []
    if not rows:
        raise GigachadError(f"{path}:1: the file is empty: it has no rows")
    return rows


def _unpack(path: Path) -> str:
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MAX_UNPACKED + 1)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise GigachadError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > MAX_UNPACKED:
        raise GigachadError(f"{path}: over {MAX_UNPACKED >> 20} MiB unpacked; gunzip it first")
    return text
