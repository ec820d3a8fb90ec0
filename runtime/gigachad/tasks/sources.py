"""Where a suite's rows come from: a file, or a function that yields them."""

import json
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.usercode import load_object
from gigachad.tasks.code_formats import CASE_COLUMNS, PROMPT_COLUMNS
from gigachad.tasks.row import COLUMNS, Columns, Row
from gigachad.tasks.rows import read_rows

MAX_YIELDED = 5_000_000
_REQUIRED, _OPTIONAL = ("input", *PROMPT_COLUMNS), (*COLUMNS, *CASE_COLUMNS)


def file_rows(path: Path) -> list[Row]:
    return read_rows(path, _REQUIRED, _OPTIONAL)


def is_function(source: str) -> bool:
    return re.fullmatch(r"[\w.]+:\w+", source) is not None


def source_rows(source: str, root: Path, limit: int | None) -> list[Row]:
    if not is_function(source):
        return file_rows(root / source)[:limit]
    function, columns = load_object(source, root), Columns(_REQUIRED, _OPTIONAL)
    rows: list[Row] = []
    try:
        for values in islice(function(), limit or MAX_YIELDED + 1):
            if not isinstance(values, Mapping):
                raise TypeError(f"a row is a dict, not {type(values).__name__}")
            # As a trace will hold it: a tuple becomes a list, and a date is refused.
            plain = json.loads(json.dumps(dict(values), allow_nan=False))
            named = {columns.name(name): value for name, value in plain.items()}
            rows.append(Row(Path(source), len(rows) + 1, named))
    except Exception as error:
        raise GigachadError(f"{source}:{len(rows) + 1}: {type(error).__name__}: {error}") from None
    if not 0 < len(rows) <= MAX_YIELDED:
        raise GigachadError(f"{source} must yield from 1 to {MAX_YIELDED:,} rows; `limit` cuts it")
    return rows
