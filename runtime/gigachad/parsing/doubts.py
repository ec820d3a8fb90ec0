"""Strings that were read without a fault, but whose writer may have meant something else."""

import re
from collections.abc import Iterator, Set
from typing import Any

from gigachad.parsing.escapes import may_be_literal

_JOINED = re.compile(r"_|\A[a-z]++[A-Z]")


def doubt_about(value: Any, text: str, unquoted: Set[str]) -> str | None:
    """Why `value`, as read from the damaged `text`, would be a guess."""
    has_escapes = "\\" in text
    if not (has_escapes or unquoted):
        return None
    strings = list(_strings(value))
    bare = [string for string in strings if string in unquoted]
    # Whoever leaves `waste heat` or `Oslo` unquoted is not writing code.
    is_prose = any(_is_words(token) for token in bare)
    for token in bare:
        if (
            token.isidentifier()
            and not _is_words(token)
            and (_JOINED.search(token) or not is_prose)
        ):
            return f"{token[:40]!r} may be text or the name of a variable"
    for string in strings if has_escapes else ():
        if (escape := may_be_literal(string)) and escape in text:
            return f"{escape[:2]} in {escape[:40]} may be an escape, or part of a path or of LaTeX"
    return None


def _is_words(token: str) -> bool:
    return " " in token or (token.isalpha() and len(token) > 1 and token.istitle())


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value
