"""Turning a TOML table into a typed value, or into a fault that names its key."""

import re
from typing import Any

import msgspec

from gigachad.core.errors import unknown
from gigachad.core.organ import Example, Organ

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
    if kind is Organ and isinstance(table, dict) and isinstance(table.get("examples"), list):
        for example in table["examples"]:
            check_keys(example, Example, (*keys, "examples"))


def convert(table: Any, kind: type[msgspec.Struct], keys: tuple[str, ...]) -> Any:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        names = re.findall(r"[a-z_]\w*", place)[:1]
        if cause.startswith("Invalid enum value"):
            choices = re.findall(r"'(\w+)'", str(kind.__annotations__[names[0]]))
            cause = unknown("value", table[names[0]], choices)
        raise Fault((*keys, *names), cause) from None
