"""Reading a row's `expected`, and a scorer's options."""

import json
from typing import Any

from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.faults import brief
from gigachad.core.score import Score
from gigachad.parsing.strict import decoded


def alternatives(expected: Any) -> list[Any]:
    """A list means any one of its items. A table's cell holds a list of texts as JSON."""
    if isinstance(expected, str) and expected.lstrip().startswith("["):
        listed = decoded(expected)
        if isinstance(listed, list) and listed and all(isinstance(one, str) for one in listed):
            return listed
    if not isinstance(expected, list | tuple):
        return [expected]
    if not expected:
        raise GigachadError("`expected` is an empty list, which no answer could match")
    return list(expected)


def texts(expected: Any) -> list[str]:
    found = alternatives(expected)
    if any(key is None or isinstance(key, dict | list) or not as_text(key) for key in found):
        raise GigachadError(
            f"`expected` must be text or a number, or a list of them, not {brief(expected)}"
        )
    return list(map(as_text, found))


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value) if isinstance(value, bool) else str(value).strip()


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def compared(ok: bool, expected: Any, got: Any) -> Score:
    return Score(ok, reason="" if ok else f"expected {brief(expected)}, got {brief(got)}")


def require_flags(**options: Any) -> None:
    for name, value in options.items():
        if not isinstance(value, bool):
            raise SetupError(f"the scorer option `{name}` is true or false, not {brief(value)}")
