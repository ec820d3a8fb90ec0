"""Turning a TOML table into a typed value, or into a fault that names its key."""

import re
from typing import Any

import msgspec

from gigachad.core.errors import unknown
from gigachad.core.organ import Example, Organ
from gigachad.core.template import slots_of, squash

Table = dict[str, Any]
_DERIVED = {"name", "root", "model_class", "origin", "helpers"}


class Fault(Exception):
    def __init__(self, keys: tuple[str, ...], cause: str) -> None:
        self.keys, self.cause = keys, cause


def check_keys(table: object, kind: type[msgspec.Struct], keys: tuple[str, ...]) -> None:
    known = set(kind.__struct_fields__) - _DERIVED | ({"extends"} if kind is Organ else set())
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise Fault((*keys, key), unknown("key", key, known))


def _with_columns(table: Table, keys: tuple[str, ...]) -> Table:
    """An example fills a slot as a row does, by a key of that name."""
    slots = slots_of(str(table.get("template", "{input}")))
    names = set(map(squash, slots)).difference(map(squash, Example.__struct_fields__))
    names |= {"choices"} if table.get("choose") else set()
    examples = []
    for example in table["examples"]:
        if isinstance(example, dict):
            columns = {key: cell for key, cell in example.items() if squash(key) in names}
            example = {key: cell for key, cell in example.items() if key not in columns}
            check_keys(example, Example, (*keys, "examples"))
            example |= {"columns": columns} if columns else {}
            example = example if "input" in slots else {"input": ""} | example
        examples.append(example)
    return table | {"examples": examples}


def convert(table: Any, kind: type[msgspec.Struct], keys: tuple[str, ...]) -> Any:
    if kind is Organ and isinstance(table.get("examples"), list):
        table = _with_columns(table, keys)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        names = re.findall(r"[a-z_]\w*", place)[:1]
        if cause.startswith("Invalid enum value"):
            choices = re.findall(r"'(\w+)'", str(kind.__annotations__[names[0]]))
            cause = unknown("value", table[names[0]], choices)
        raise Fault((*keys, *names), cause) from None
