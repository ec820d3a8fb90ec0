"""Loosening a schema to what llama-server's grammars can hold. Checks still apply all of it.

Given more, that server writes unconstrained text, and then fails to read it.
"""

import re
from typing import Any

# It refuses a repetition of 2,000 rules. A character is one rule, and an item up to four.
_MOST_CHARACTERS, _MOST_ITEMS = 1999, 499
_LIMITS = {"Length": _MOST_CHARACTERS, "Items": _MOST_ITEMS}
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_VALUES = ("const", "enum", "default", "examples")
_CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": r" \t\n\r"}
_PATTERN_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]?|\{(\d{1,20})(,\d{0,20})?\}", re.DOTALL)


def within_limits(schema: Any) -> Any:
    if isinstance(schema, list):
        return [within_limits(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: _member(key, value) for key, value in schema.items()}
    for kind, limit in _LIMITS.items():
        # An upper bound is dropped and not lowered, which would cut a right answer short.
        if _exceeds(result.get(f"max{kind}"), limit):
            del result[f"max{kind}"]
        if _exceeds(result.get(f"min{kind}"), limit):
            result[f"min{kind}"] = limit
    return result


def _exceeds(bound: object, limit: int) -> bool:
    return isinstance(bound, int | float) and bound > limit


def _member(key: str, value: Any) -> Any:
    if key in _BY_NAME and isinstance(value, dict):
        return {name: within_limits(part) for name, part in value.items()}
    if key == "pattern" and isinstance(value, str):
        return _PATTERN_PART.sub(_pattern_part, value)
    return value if key in _VALUES else within_limits(value)


def _pattern_part(found: re.Match[str]) -> str:
    """Large counts are opened up, and classes such as `\\d`, which it lacks, are spelt out."""
    part = found[0]
    if found[1]:
        counts = [int(count) for count in re.findall(r"\d+", part)]
        return f"{{{min(counts[0], _MOST_ITEMS)},}}" if max(counts) > _MOST_ITEMS else part
    if part.startswith("["):
        return re.sub(r"\\(.)", lambda escape: _CLASSES.get(escape[1], escape[0]), part)
    if members := _CLASSES.get(part[1].lower()):
        return f"[{'^' * part[1].isupper()}{members}]"
    return part
