"""The shim: the value that the writer of some broken JSON meant, or a refusal.

Some rules are conventions, which a writer can defeat. A value on its own lines outranks one in a
sentence. What is valid JSON keeps its meaning, so `[12,500]` is two numbers.
"""

import re
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.parsing.candidates import find_candidates
from gigachad.parsing.choice import choose
from gigachad.parsing.doubts import doubt_about
from gigachad.parsing.reader import Reader
from gigachad.parsing.schema_keys import known_keys, restore_keys
from gigachad.parsing.strict import check_size, parse_quickly, too_deep
from gigachad.parsing.syntax import Fault
from gigachad.parsing.think import drop_think

_FENCED_SCALAR = re.compile(r"\s*+```(?:json)?\s*+([^\s\[{][^\n]*+)\s*+```\s*+")
_ESCAPED_WHOLE = re.compile(r'\s*+[\[{][\[{\s]*+(?:\\n\s*+)?\\"')
_PLUS_KEY = re.compile(r"\+ ?.?\s*+[:,]")


def repair_json(text: str, schema: Any = None) -> Any:
    """The value that `text` was meant to be. Raises `Refusal` where that takes a guess.

    Valid JSON comes back unchanged, except that `schema` turns a key `"name+"` into `"name"`.
    """
    return read_json(text, schema)


def read_json(text: str, schema: Any = None, *, at_face_value: bool = False) -> Any:
    """`at_face_value` takes every bare word as text, and every valid escape as an escape."""
    check_size(text)
    try:
        found = parse_quickly(text)
        if found:
            value = found[0]
        else:
            answer = drop_think(text)
            value, unquoted = _repair(answer, schema)
            if not at_face_value and (doubt := doubt_about(value, answer, unquoted)):
                raise Refusal(doubt, "invalid_json")
        if isinstance(schema, dict) and _PLUS_KEY.search(text):
            return restore_keys(value, [schema], schema)
    except RecursionError:
        raise too_deep() from None
    return value


def _repair(text: str, schema: Any) -> tuple[Any, set[str]]:
    """The value, and the strings that had no quotes."""
    if _ESCAPED_WHOLE.match(text) and (unquoted := parse_quickly(f'"{text.strip()}"')):
        text = unquoted[0]
    fenced = _FENCED_SCALAR.fullmatch(text)
    if found := parse_quickly(fenced[1] if fenced else text):
        return found[0], set()
    reader = Reader(text, known_keys(schema))
    try:
        return choose(text, find_candidates(reader)), reader.unquoted
    except Fault as fault:
        raise fault.refusal(text) from None
