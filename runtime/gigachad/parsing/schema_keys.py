"""What a schema settles about keys: which exist, and so that `"key+"` meant `"key"`."""

from collections.abc import Iterator
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.parsing.strict import same

Schema = dict[str, Any]


def known_keys(schema: Any) -> set[str]:
    """The name of every property, at any depth."""
    if isinstance(schema, list):
        return set().union(*map(known_keys, schema))
    if not isinstance(schema, dict):
        return set()
    return set(_table(schema, "properties")) | known_keys(list(schema.values()))


def restore_keys(value: Any, schemas: list[Any], root: Schema) -> Any:
    """Drop the `+` after keys that the schema has only without it."""
    if not isinstance(value, dict | list):
        return value
    branches = list(_branches(schemas, root))
    if not branches:
        return value
    if isinstance(value, list):
        return [
            restore_keys(item, [_item(branch, index) for branch in branches], root)
            for index, item in enumerate(value)
        ]
    names = {name for branch in branches for name in _table(branch, "properties")}
    restored: dict[str, Any] = {}
    for written, child in value.items():
        key = written
        if written not in names and written.rstrip("+ ") in names and "+" in written[-2:]:
            key = written.rstrip("+ ")
        child = restore_keys(child, [_property(branch, key) for branch in branches], root)
        if not same(restored.setdefault(key, child), child):
            raise Refusal(f"{key!r} and {key + '+'!r} have different values")
    return restored


def _table(schema: Schema, keyword: str) -> Schema:
    table = schema.get(keyword)
    return table if isinstance(table, dict) else {}


def _property(schema: Schema, key: str) -> Any:
    return _table(schema, "properties").get(key, schema.get("additionalProperties"))


def _item(schema: Schema, index: int) -> Any:
    prefix = schema.get("prefixItems", ())
    return prefix[index] if index < len(prefix) else schema.get("items")


def _branches(schemas: list[Any], root: Schema) -> Iterator[Schema]:
    """The schemas, with all that they refer to or combine."""
    pending, seen = list(schemas), set()
    while pending:
        schema = pending.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield schema
        for keyword in ("allOf", "anyOf", "oneOf"):
            pending += schema.get(keyword, ())
        if str(schema.get("$ref")).startswith("#"):
            target = root
            for step in schema["$ref"].split("/")[1:]:
                target = _table(target, step)
            pending.append(target)
