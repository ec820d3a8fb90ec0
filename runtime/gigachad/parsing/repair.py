"""The shim: the value that the writer of some broken JSON meant, or a refusal.

Some rules are conventions, which a writer can defeat. A value on its own lines outranks one in a
sentence. A bare word is text, not a variable. What is valid JSON keeps its meaning, so
`[12,500]` is two numbers, and where every escape is valid, none is read as a path or as LaTeX.
"""

import re
from typing import Any

from gigachad.parsing.candidates import find_candidates
from gigachad.parsing.choice import choose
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
    check_size(text)
    try:
        found = parse_quickly(text)
        value = found[0] if found else _repair(drop_think(text), schema)
        if isinstance(schema, dict) and _PLUS_KEY.search(text):
            return restore_keys(value, [schema], schema)
    except RecursionError:
        raise too_deep() from None
    return value


def _repair(text: str, schema: Any) -> Any:
    if _ESCAPED_WHOLE.match(text) and (unquoted := parse_quickly(f'"{text.strip()}"')):
        text = unquoted[0]
    fenced = _FENCED_SCALAR.fullmatch(text)
    if found := parse_quickly(fenced[1] if fenced else text):
        return found[0]
    try:
        return choose(text, find_candidates(Reader(text, known_keys(schema))))
    except Fault as fault:
        raise fault.refusal(text) from None
