"""Limits that belong to a machine and not to a project, read from the environment."""

import os

from gigachad.core.errors import GigachadError

CACHE_TOKENS = "GIGACHAD_GPU_CACHE_TOKENS"


def positive_setting[Number: (int, float)](name: str, default: Number, *, most: Number) -> Number:
    text = os.environ.get(name) or str(default)
    try:
        if 0 < (value := type(default)(text)) <= most:
            return value
    except ValueError:
        pass
    kind = "a whole number" if isinstance(default, int) else "a number"
    raise GigachadError(f"{name}={text}: expected {kind} above 0 and at most {most}")
