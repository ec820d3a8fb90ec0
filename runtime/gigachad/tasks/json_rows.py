"""Records in JSON: one object a line, an array of objects, or an object around such an array."""

import json
import math
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gigachad.core.errors import GigachadError
from gigachad.parsing.strict import depth_at
from gigachad.tasks.row import Columns, Row

MAX_DEPTH = 100
# Between records: blank lines, commas, comments, and the BOMs of files that were joined.
_GAP = re.compile(r"(?:[\s,\ufeff\x1a]+|(?:#|//)[^\n]*)*+")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, item in pairs:
        if key in value:
            raise ValueError(f"the key {key!r} appears twice")
        value[key] = item
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)
_WITH_INFINITIES = json.JSONDecoder(object_pairs_hook=_object)


def decode_at(text: str, start: int) -> tuple[Any, int]:
    """The value at `start`, and where it ends. Raises ValueError."""
    too_deep = ValueError(f"nested more than {MAX_DEPTH} deep")
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        if depth_at(text, start, getattr(error, "pos", start)) > MAX_DEPTH:
            raise too_deep from None
        with suppress(ValueError, RecursionError):
            value, end = _WITH_INFINITIES.raw_decode(text, start)
            if isinstance(value, dict) and "plus_input" in value:  # EvalPlus tries `Infinity`.
                return value, end
        raise error from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
        if not level:
            return value, end
    raise too_deep


def decode(text: str) -> Any:
    """The one value that a cell holds. Raises ValueError."""
    text = text.strip()
    value, end = decode_at(text, 0)
    if end < len(text):
        raise ValueError("there is more text after the value")
    return value


def json_rows(path: Path, text: str, columns: Columns) -> Iterator[Row]:
    return _Walk(path, text, columns).rows()


class _Walk:
    """The json module keeps no positions, so records are decoded one at a time."""

    def __init__(self, path: Path, text: str, columns: Columns) -> None:
        self.path, self.text, self.columns = path, text, columns
        self.counted, self.line = 0, 1

    def rows(self) -> Iterator[Row]:
        position = first = self._skip(0)
        while position < len(self.text):
            if self.text[position] == "[":
                end = yield from self._array(position)
            else:
                row, end = self._row(position)
                alone = position == first and self._skip(end) == len(self.text)
                if alone and (inner := self._wrapped_array(row, position)):
                    yield from self._array(inner)
                else:
                    yield row
            position = self._skip(end)

    def _array(self, start: int) -> Generator[Row, None, int]:
        position = self._skip(start + 1)
        while not self.text.startswith("]", position):
            if position == len(self.text):
                raise self._error(position, "the array is never closed; the file may be cut short")
            row, end = self._row(position)
            yield row
            position = self._skip(end)
        return position + 1

    def _wrapped_array(self, row: Row, start: int) -> int | None:
        """Where the records start in a file such as `{"version": 1, "tasks": [...]}`."""
        if (holder := self.columns.holder_in(row.values)) is None:
            return None
        position = self._skip(start + 1)
        while True:
            key, end = decode_at(self.text, position)
            position = self._skip(self.text.index(":", end) + 1)
            if self.columns.name(key) == holder:
                return position
            position = self._skip(decode_at(self.text, position)[1])

    def _row(self, start: int) -> tuple[Row, int]:
        try:
            value, end = decode_at(self.text, start)
            if not isinstance(value, dict):
                raise self._error(start, 'each row must be an object, such as {"input": "..."}')
            named = _object([(self.columns.name(key), item) for key, item in value.items()])
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise self._error(start, f"invalid JSON: {cause}") from None
        except ValueError as error:
            raise self._error(start, f"invalid JSON: {error}") from None
        return Row(self.path, self._line_at(start), named), end

    def _skip(self, position: int) -> int:
        gap = _GAP.match(self.text, position)
        return gap.end() if gap else position

    def _line_at(self, position: int) -> int:
        self.line += self.text.count("\n", self.counted, position)
        self.counted = position
        return self.line

    def _error(self, position: int, cause: str) -> GigachadError:
        return GigachadError(f"{self.path}:{self._line_at(position)}: {cause}")
