"""A row's `expected` value. A table holds only text, so the route's schema gives the types."""

import math
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from gigachad.core.errors import unknown
from gigachad.core.organ import Organ
from gigachad.core.task import KEYS
from gigachad.tasks.json_rows import MAX_DEPTH, decode
from gigachad.tasks.row import Row, squash

PREFIX = "expected."
_LOOSE = re.compile(r"expected[\s_:-]*+([^.].*)", re.IGNORECASE)
_WHOLE_ANSWER = ("answer", "output", "result", "value", "json", "response", "toolcalls")
_WHOLE_TEXT = ("label", "class", "category", "intent", "text")
"""These too, where the answer has no fields."""
Schema = dict[str, Any]
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[ ,.'’])\d{3}(?:(?P=group)\d{3})*(?!\d)")
_PLAIN = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?")


def fields_of(organ: Organ | None) -> list[str]:
    root = (organ and organ.schema) or {}
    return list(_fields(_branches(root, root)))


def is_own_key(column: str, fields: Collection[str]) -> bool:
    if column in KEYS or column.startswith(PREFIX):
        return True
    return _loose_place(column, fields) is not None


def _loose_place(column: str, fields: Collection[str]) -> str | None:
    """Taken for mere notes, columns like `Expected Total` would let wrong answers pass."""
    if loose := _LOOSE.fullmatch(column):
        field = squash(loose[1].partition(".")[0])
        if field in map(squash, fields):
            return PREFIX + loose[1]
        if field in _WHOLE_ANSWER or (field in _WHOLE_TEXT and not fields):
            return "expected"
    return None


def key_columns(row: Row, organ: Organ | None) -> dict[str, str]:
    """By its place in the key, each column that is read into `expected`."""
    named = [name for name in row.values if name[:8].lower() == "expected"]
    places = {name: name for name in named if name.startswith(PREFIX)}
    if row.values.get("expected") is not None:
        return {"expected": "expected"} | places
    if len(named) > len(places) and not (
        organ.answer == "code" if organ else "tests" in row.values
    ):
        for name in named:
            place = _loose_place(name, fields_of(organ))
            if place == "expected" and place in places:
                raise row.error(f"`{places[place]}` and `{name}` could each be the key; keep one")
            if place and row.values[name] is not None:
                places.setdefault(place, name)
    if len(places) > 1:
        places.pop("expected", None)
    return places


def expected_value(row: Row, organ: Organ | None) -> Any:
    """From `expected`, or from columns such as `expected.total` and `expected.buyer.name`."""
    root: Schema = (organ and organ.schema) or {}
    parts = {place: row.values[name] for place, name in key_columns(row, organ).items()}
    whole = parts.pop("expected", None)
    if not parts and isinstance(whole, dict) and root:
        return _retyped(row, "expected", whole, root, root)
    if not parts:
        return _whole(row, whole, organ, root) if isinstance(whole, str) else whole
    if whole is not None:
        raise row.error(f"both `expected` and `{next(iter(parts))}` are filled in; keep one")
    expected: dict[str, Any] = {}
    for column, cell in parts.items():
        keys, schema = _follow(row, column, root)
        holder = expected
        for key in keys[:-1]:
            holder = holder.setdefault(key, {})
            if not isinstance(holder, dict):
                break
        if not isinstance(holder, dict) or keys[-1] in holder:
            raise row.error(f"`{column}` is also given by another column")
        holder[keys[-1]] = (_typed if row.delimiter else _retyped)(row, column, cell, schema, root)
    return expected


def _whole(row: Row, text: str, organ: Organ | None, root: Schema) -> Any:
    bracketed = text.lstrip().startswith(("{", "["))
    if organ is not None and organ.answer == "json":
        if row.delimiter or bracketed:
            schema = root if _types(root, root) else {"type": ["object", "array"]}
            return _typed(row, "expected", text, schema, root)
    elif organ is None and row.delimiter and bracketed:
        return _literal(text)
    return text.strip() if row.delimiter else text


def _follow(row: Row, column: str, root: Schema) -> tuple[list[str], Schema]:
    """The keys that a column names, spelt as the schema spells them, and the schema there."""
    written_keys = column.removeprefix(PREFIX).split(".")
    if len(written_keys) > MAX_DEPTH:
        raise row.error(f"a column is nested more than {MAX_DEPTH} deep")
    keys, schema = [], root
    for written in written_keys:
        branches = _branches(schema, root)
        fields = _fields(branches)
        alike = [key for key in fields if squash(key) == squash(written)]
        key = alike[0] if len(alike) == 1 else written
        is_open = any(
            one.get("additionalProperties") or "patternProperties" in one for one in branches
        )
        if fields and key not in fields and not is_open:
            raise row.error(f"`{column}`: {unknown('field', written, fields)}")
        keys.append(key)
        schema = fields.get(key, {})
    return keys, schema


def _fields(branches: list[Schema]) -> Schema:
    return {key: sub for one in branches for key, sub in one.get("properties", {}).items()}


def _retyped(row: Row, column: str, value: Any, schema: Schema, root: Schema) -> Any:
    """JSON made from a table often has its numbers in quotes, which no answer would equal."""
    if isinstance(value, dict):
        fields = _fields(_branches(schema, root))
        return {
            key: _retyped(row, f"{column}.{key}", item, fields.get(key, {}), root)
            for key, item in value.items()
        }
    if isinstance(value, str) and (types := _types(schema, root)) and "string" not in types:
        return _typed(row, column, value, schema, root)
    return value


def _branches(schema: object, root: Schema, depth: int = 0) -> list[Schema]:
    """The schema, and all that it refers to or combines."""
    if not isinstance(schema, dict) or depth > 8:
        return []
    others = [sub for key in ("anyOf", "oneOf", "allOf") for sub in schema.get(key, ())]
    if str(schema.get("$ref")).startswith("#"):
        target: Any = root
        for step in schema["$ref"].split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        others.append(target)
    return [schema, *(one for sub in others for one in _branches(sub, root, depth + 1))]


def _types(schema: Schema, root: Schema) -> set[str]:
    names = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
    types: set[str] = set()
    for branch in _branches(schema, root):
        declared = branch.get("type", ())
        types |= {declared} if isinstance(declared, str) else set(declared)
        choices = [branch["const"]] if "const" in branch else branch.get("enum", ())
        types |= {names[type(choice)] for choice in choices if type(choice) in names}
    return types


def _typed(row: Row, column: str, cell: str, schema: Schema, root: Schema) -> Any:
    text, types = cell.strip(), _types(schema, root)
    if not types:
        return _literal(text)
    if "null" in types and text.lower() == "null":
        return None
    cause = f"the schema wants {' or '.join(sorted(types))}"
    try:
        if types & {"object", "array"} and text.startswith(("{", "[")):
            return decode(text)
        if types & {"integer", "number"} and (number := _number(text, row.delimiter)) is not None:
            if "number" in types:
                return number
            if number == int(number):
                return int(number)
    except (ValueError, OverflowError) as error:
        cause = str(error)
    if "boolean" in types and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if "string" in types:
        return text
    raise row.error(f"`{column}` is {text[:60]!r}: {cause}")


def _literal(text: str) -> Any:
    """With no type to go by, a cell is what JSON says it is, or else text: `007` stays text."""
    with suppress(ValueError):
        return decode(text.lower() if text.lower() in ("true", "false") else text)
    return text


def _number(text: str, delimiter: str | None) -> int | float | None:
    """A number as a spreadsheet shows it, unless it can be read in two ways."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = "".join(char for char in text if unicodedata.category(char) != "Sc").strip()
    # Before an exponent there are no thousands: 9.625E+01 is 96.25.
    if "e" not in text.lower() and (grouped := _GROUPED.match(text)):
        mark, rest = grouped["group"], text[grouped.end() :]
        if mark in ",." and not rest and text.count(mark) == 1:
            if mark == "," or delimiter == ";":
                thousands, fraction = text.replace(mark, ""), text.replace(mark, ".")
                raise ValueError(f"that could be two numbers; write {thousands} or {fraction}0")
        elif not rest.startswith(mark):
            text = grouped[0].replace(mark, "") + rest
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text) or math.isinf(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)
