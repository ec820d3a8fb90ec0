"""Showing text from users and models without letting it drive the terminal."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, keeping tabs and line breaks."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
