"""Records in YAML, read as JSON has them: `NO`, `007` and `12:30` stay text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from gigachad.core.errors import GigachadError
from gigachad.tasks.json_rows import MAX_DEPTH, decode
from gigachad.tasks.row import Columns, Row

_LITERALS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?")
_OWN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "seq", "map")}
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_GROWTH, _SLACK = 100, 10_000_000
"""How far aliases may multiply a file's size."""


class _Record(dict[str, Any]):
    line = 1


def yaml_rows(path: Path, text: str, columns: Columns) -> Iterator[Row]:
    reader = _Reader(text)
    try:
        documents = list(reader.documents())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        line = mark.line + 1 if mark else reader.line
        raise GigachadError(f"{path}:{line}: invalid YAML: {cause}") from None
    except ValueError as error:
        raise GigachadError(f"{path}:{reader.line}: invalid YAML: {error}") from None
    for document in documents:
        if isinstance(document, dict) and len(documents) == 1:
            document = document.get(columns.holder_in(document) or "", document)
        for record in document if isinstance(document, list) else [document]:
            if not isinstance(record, _Record):
                raise GigachadError(
                    f"{path}: each row must be a mapping, such as `- input: ...`,"
                    f" not {str(record)[:60]!r}"
                )
            values = {columns.name(key): _plain(value) for key, value in record.items()}
            row = Row(path, record.line, values)
            if len(values) < len(record):
                raise row.error("two keys are spellings of one name")
            yield row


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


class _Reader:
    """From the parser's events: the library's loaders follow YAML 1.1, and keep no lines."""

    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size, self._most = 0, _GROWTH * len(text) + _SLACK
        self._deepest = 0
        self.line = 1

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                yield value

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _value(self, event: Any, depth: int) -> Any:
        self.line, start, outer = event.start_mark.line + 1, self._size, self._deepest
        self._deepest = depth
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError(f"no anchor is named {event.anchor!r}; quote text that starts *")
            value, size, height = self._anchors[str(event.anchor)]
            self._size, self._deepest = start + size, depth + height
        elif event.tag and event.tag not in (*_OWN_TAGS, *_TEXT_TAGS):
            raise ValueError(f"the tag {event.tag} is not read")
        elif isinstance(event, yaml.ScalarEvent):
            value, self._size = _scalar(event), start + 1 + len(event.value)
        elif depth <= MAX_DEPTH:
            self._size += 1
            if isinstance(event, yaml.SequenceStartEvent):
                value = [self._value(item, depth + 1) for item in self._until_end()]
            else:
                value = self._record(depth)
        if self._deepest > MAX_DEPTH:
            raise ValueError(f"nested more than {MAX_DEPTH} deep")
        if self._size > self._most:
            raise ValueError(f"its aliases make it over {_GROWTH} times as large")
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - start, self._deepest - depth
        self._deepest = max(outer, self._deepest)
        return value

    def _record(self, depth: int) -> _Record:
        record = _Record()
        record.line = self.line
        for key in self._until_end():
            self.line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent):
                raise ValueError("a key is not text; put quotes around text that starts with {")
            if key.value in record:
                raise ValueError(f"the key {key.value!r} appears twice")
            record[key.value] = self._value(next(self._events), depth + 1)
        merged = record.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ValueError("`<<` takes a mapping")
            record.update({key: item for key, item in other.items() if key not in record})
        return record


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.tag in _TEXT_TAGS or (event.style and not event.tag):
        return text
    if text.lower() in _LITERALS:
        return _LITERALS[text.lower()]
    return decode(text) if _NUMBER.fullmatch(text) else text
