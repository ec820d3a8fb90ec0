"""Records in Parquet files and Excel workbooks, through the libraries of the `tables` extra."""

import datetime
import json
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

from gigachad.core.errors import GigachadError
from gigachad.tasks.row import MAX_UNPACKED, Columns, Row
from gigachad.tasks.table_rows import Records, has_header, sheet_rows


@contextmanager
def _reading(path: Path, library: str) -> Iterator[Any]:
    try:
        module = import_module(library)
    except ImportError:
        raise GigachadError(
            f"{path}: reading it needs {library.partition('.')[0]}:"
            " pip install 'pytest-gigachad[tables]'"
        ) from None
    try:
        yield module
    except GigachadError:
        raise
    except Exception as error:  # A damaged file makes these libraries raise almost anything.
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise GigachadError(f"{path}: it cannot be read as {path.suffix}: {cause}") from None


def _refuse_huge(path: Path, size: int) -> None:
    if size > 4 * MAX_UNPACKED:
        raise GigachadError(f"{path}: over {4 * MAX_UNPACKED >> 30} GiB unpacked; split it")


def parquet_rows(path: Path, columns: Columns) -> list[Row]:
    rows: list[Row] = []
    with (
        _reading(path, "pyarrow.parquet") as parquet,
        path.open("rb") as stream,
        parquet.ParquetFile(stream) as file,
    ):
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _refuse_huge(path, sum(group.total_byte_size for group in groups))
        classes = _class_names(file.schema_arrow.metadata or {})
        names = {name: columns.name(name) for name in file.schema_arrow.names}
        if len(set(names.values())) < len(file.schema_arrow.names):
            raise GigachadError(f"{path}: two columns have one name")
        for batch in file.iter_batches(batch_size=1024):
            for record in batch.to_pylist():
                row = Row(path, len(rows) + 1, {})
                for name, cell in record.items():
                    if name in classes and isinstance(cell, int):
                        cell = classes[name][cell] if 0 <= cell < len(classes[name]) else None
                    row.values[names[name]] = _plain(cell, row, name)
                rows.append(row)
    return rows


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """The `datasets` library stores a class as its number, and the names apart."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {
        name: feature["names"]
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and "names" in feature
    }


def _plain(cell: Any, row: Row, column: str) -> Any:
    """As JSON would hold it. Parquet pads each record with the others' fields, as nulls."""
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, float | Decimal):
        if math.isinf(cell):
            raise row.error(f"`{column}` is not a finite number")
        return None if math.isnan(cell) else float(cell)
    if isinstance(cell, dict):
        return {key: _plain(item, row, column) for key, item in cell.items() if item is not None}
    if isinstance(cell, list | tuple):
        if cell and all(isinstance(pair, tuple) for pair in cell):  # A map.
            return {str(key): _plain(item, row, column) for key, item in cell}
        return [_plain(item, row, column) for item in cell]
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise row.error(f"`{column}` holds bytes that are not text") from None
    return _text(cell)


def workbook_rows(path: Path, columns: Columns) -> list[Row]:
    with _reading(path, "openpyxl") as openpyxl, warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(path) as archive:
            _refuse_huge(path, sum(member.file_size for member in archive.infolist()))
        sheets, hidden, formulas = _sheets(openpyxl, path, None)
        if formulas:
            sheets, _, _ = _sheets(openpyxl, path, formulas)
    filled = {name: records for name, records in sheets.items() if records}
    # Only a task file may have notes around its rows. A search for copies must miss nothing.
    if not columns.hints:
        if len(filled) > 1 or not all(has_header(one[:1], columns) for one in filled.values()):
            raise GigachadError(f"{path}: it must have one sheet, with its header first")
    else:
        filled = {name: records for name, records in filled.items() if name not in hidden}
    headed = [name for name, records in filled.items() if has_header(records, columns)]
    if len(headed) > 1:
        listed = " and ".join(map(repr, headed))
        raise GigachadError(f"{path}: the sheets {listed} each hold rows; hide all but one")
    return sheet_rows(path, filled[(headed or list(filled))[0]], columns) if filled else []


def _sheets(
    openpyxl: Any, path: Path, formulas: set[tuple[str, str]] | None
) -> tuple[dict[str, Records], set[str], set[tuple[str, str]]]:
    """A workbook is opened for its formulas or for their results. Given the first, the second."""
    sheets: dict[str, Records] = {}
    found = set()
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=bool(formulas))) as book:
        hidden = {sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state a size of one cell.
            records = sheets[sheet.title] = []
            for line, cells in enumerate(sheet.iter_rows(), 1):
                for cell in () if sheet.title in hidden else cells:
                    if not hasattr(cell, "coordinate"):
                        continue
                    if cell.data_type == "f":
                        found.add((sheet.title, cell.coordinate))
                    unsaved = formulas and cell.value is None and cell.data_type != "str"
                    if unsaved and (sheet.title, cell.coordinate) in (formulas or ()):
                        raise GigachadError(
                            f"{path}:{line}: the formula in {cell.coordinate} has no saved result;"
                            " open the workbook and save it"
                        )
                    if cell.data_type == "e":
                        raise GigachadError(f"{path}:{line}: {cell.coordinate} is {cell.value}")
                if any(texts := list(map(_cell_text, cells))):
                    records.append((line, texts))
    return sheets, hidden, found


def _cell_text(cell: Any) -> str:
    if isinstance(cell.value, str):  # The format writes a carriage return as `_x000D_`.
        return cell.value.replace("_x000D_", "")
    text = _text(cell.value)
    is_padded = text.isdigit() and re.fullmatch("0+", cell.number_format or "")
    return text.zfill(len(cell.number_format)) if is_padded else text


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"  # All the digits that a spreadsheet shows.
    if isinstance(value, datetime.datetime) and value.timetz() == datetime.time():
        value = value.date()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else str(value)
