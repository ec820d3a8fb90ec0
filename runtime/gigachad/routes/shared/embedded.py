"""Finding the JSON in a task that may have an instruction around it."""

import re
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.parsing.repair import read_json

_START = re.compile(r"""[{\[]|["']\w[\w -]{0,80}["'] ?:""")


def bracketed(text: str) -> str:
    """From the first opening bracket or quoted key on, or all of a text that has neither."""
    start = _START.search(text)
    return text[start.start() :] if start else text


def embedded_json(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or array that the text holds, where it can be read without guessing."""
    try:
        value = read_json(text, at_face_value=True)
    except Refusal:
        return None
    return value if isinstance(value, dict | list) else None
