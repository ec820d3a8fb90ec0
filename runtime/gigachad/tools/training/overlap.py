"""Which scored tasks a training file holds."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text
from gigachad.tasks.row import Row
from gigachad.tasks.rows import read_rows
from gigachad.tools.training.copies import Copy, CopyFinder

# These only tell a header or a record from what surrounds it. Every column is searched.
_COLUMNS = (
    *("prompt", "messages", "conversations", "conversation", "text", "input", "instruction"),
    *("question", "query", "task", "problem", "content", "user", "chosen", "completion"),
)
_RECORDS = {".json", ".jsonl", ".ndjson", ".gz", ".parquet", ".xlsx", ".xls", ".ods"}
_TABLES = {".csv", ".tsv"}
_CELL = re.compile(r'"(?:[^"]|"")*+"|[^,;\t|"]+')
_STRING = re.compile(r'"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')


@dataclass
class Overlap:
    task: str
    similarity: float
    line: int
    """Of the closest copy."""
    rows: int = 0


def find_overlaps(path: Path, finder: CopyFinder) -> list[Overlap]:
    found: dict[str, Overlap] = {}
    for line, copy in _copies(path, finder):
        overlap = found.setdefault(copy.task, Overlap(copy.task, copy.similarity, line))
        overlap.rows += 1
        if copy.similarity > overlap.similarity:
            overlap.similarity, overlap.line = copy.similarity, line
    return sorted(found.values(), key=lambda overlap: overlap.line)


def _copies(path: Path, finder: CopyFinder) -> Iterator[tuple[int, Copy]]:
    if rows := _rows(path):
        seen = set()
        for row in rows:
            for copy in finder.find(_texts(list(row.values.values()))):
                seen.add(copy.task)
                yield row.line, copy
        if path.suffix.lower() == ".json":  # Text may stand beside the array of rows.
            strings = (_STRING.findall(line) for line in read_text(path).split("\n"))
            lines = ("\n".join(json.loads(s, strict=False) for s in found) for found in strings)
            yield from ((c.part + 1, c) for c in finder.find(lines) if c.task not in seen)
        return
    text = read_text(path)
    if not text.strip():
        raise GigachadError(f"{path}:1: the file is empty")
    if "\0" in text:
        raise GigachadError(f"{path}: not UTF-8 text; save it as JSON Lines, CSV or text in UTF-8")
    parts = text.split("\n")
    if path.suffix.lower() in _TABLES:  # A short task is only found where it stands alone.
        parts = ["\n".join(_CELL.findall(line)) for line in parts]
    for copy in finder.find(parts):
        yield copy.part + 1, copy


def _rows(path: Path) -> list[Row]:
    """The file's records, or none where it is safer to search all of it as text."""
    suffix = path.suffix.lower()
    if suffix in _RECORDS:
        return read_rows(path, _COLUMNS)
    if suffix in _TABLES:
        try:
            rows = read_rows(path, _COLUMNS)
        except GigachadError:
            return []  # Its columns may have any names, or none.
        if rows[0].line <= 2:  # The reader drops what stands above the header.
            return rows
    return []


def _texts(value: object) -> Iterator[str]:
    """All that a value says. Keys count, since a task may itself be a JSON record."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)
