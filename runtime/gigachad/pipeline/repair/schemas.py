"""The schemas that the wound decodes under."""

from typing import Any

Schema = dict[str, Any]
_ANY_DOCUMENT: Schema = {"type": ["object", "array"]}
_MIN_STRING, _MIN_ITEMS = 400, 32
_MAPS = ("properties", "$defs", "definitions")
_SINGLES = ("items",)
_LISTS = ("anyOf", "oneOf", "prefixItems")
# Left to the verifier, since a grammar cannot hold them.
_UNENFORCEABLE = frozenset(
    {"uniqueItems", "contains", "minContains", "maxContains", "not", "if", "then", "else"}
    | {"dependentRequired", "dependentSchemas", "dependencies", "propertyNames", "format"}
    | {"unevaluatedItems", "unevaluatedProperties", "minProperties", "maxProperties", "pattern"}
)


def bounded(schema: Schema | None, task_length: int) -> Schema:
    """Limit strings and arrays, which is what ends a small model's loops.

    The limits grow with the task, so that an answer may always quote all of it.
    """
    if schema is None:
        return _ANY_DOCUMENT
    # Rounded up, so that similar tasks share one grammar.
    size = 1 << task_length.bit_length()
    result: Schema = _bound(schema, max(size, _MIN_STRING), max(size // 8, _MIN_ITEMS))
    return result


def _bound(schema: Any, characters: int, items: int) -> Any:
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if key not in _UNENFORCEABLE}
    for key, value in result.items():
        if key in _MAPS:
            result[key] = {name: _bound(part, characters, items) for name, part in value.items()}
        elif key in _SINGLES:
            result[key] = _bound(value, characters, items)
        elif key in _LISTS:
            result[key] = [_bound(part, characters, items) for part in value]
    if "oneOf" in result and "anyOf" not in result:
        result["anyOf"] = result.pop("oneOf")
    kinds = result.get("type", ())
    if "string" in kinds and not result.keys() & {"enum", "const"}:
        result.setdefault("maxLength", max(characters, result.get("minLength", 0)))
    if "array" in kinds:
        result.setdefault("maxItems", max(items, result.get("minItems", 0)))
    if "properties" in result and set(result.get("required", ())) <= set(result["properties"]):
        result.setdefault("additionalProperties", False)
    return result


def keeping(schema: Schema, kept: dict[str, Any]) -> Schema:
    """Fix the kept fields, and end after the last field that has to be written anew."""
    names = list(schema.get("properties", ()))
    if not kept or set(names) <= set(kept):
        return schema
    while names[-1] in kept:
        names.pop()
    properties = {n: {"const": kept[n]} if n in kept else schema["properties"][n] for n in names}
    required = [name for name in names if name in kept or name in schema.get("required", ())]
    return schema | {"properties": properties, "required": required}


def own_limits(schema: Schema, declared: Schema | None) -> set[int]:
    """The string lengths that the wound imposes and the route's own schema does not."""
    return _length_limits(schema) - _length_limits(declared)


def _length_limits(part: Any) -> set[int]:
    if isinstance(part, dict):
        limit = part.get("maxLength")
        return _length_limits(list(part.values())) | ({limit} if isinstance(limit, int) else set())
    return set().union(*map(_length_limits, part)) if isinstance(part, list) else set()


def is_cut(value: Any, limits: set[int]) -> bool:
    """Whether a string in `value` ran into one of these limits, and so broke off."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return any(is_cut(part, limits) for part in parts)
    return isinstance(value, str) and len(value) in limits
