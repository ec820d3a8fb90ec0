"""Where a suite's rows come from: a file, or a function that yields them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from gigachad.core.columns import INPUTS, KEY_NAMES
from gigachad.core.errors import GigachadError
from gigachad.core.task import COLUMNS
from gigachad.core.usercode import load_object
from gigachad.tasks.code_formats import CASE_COLUMNS, PROMPT_COLUMNS
from gigachad.tasks.row import Columns, Row

MAX_YIELDED = 5_000_000


def task_columns(named: Iterable[str] = (), headerless: Sequence[str] = ()) -> Columns:
    """`named` are the columns that the suite and its templates speak of."""
    optional = (*COLUMNS, *CASE_COLUMNS, "context")
    return Columns(
        ("input", *PROMPT_COLUMNS), optional, (*INPUTS, *KEY_NAMES, "vars", *named), headerless
    )


def is_function(source: str) -> bool:
    return re.fullmatch(r"[\w.]+:\w+", source) is not None


def yielded_rows(source: str, root: Path, limit: int | None, columns: Columns) -> list[Row]:
    function = load_object(source, root)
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
