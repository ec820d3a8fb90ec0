"""The errors that users see. Each message stands alone, without a traceback."""

from collections.abc import Iterable


class GigachadError(Exception):
    """Bad input or a broken setup."""


class SetupError(GigachadError):
    """A fault that every task would meet, so it stops the run."""


class BackendError(GigachadError):
    """A model could not be loaded or asked. It is never counted as a wrong answer."""


class SandboxError(GigachadError):
    """Code could not be run in isolation. It is never counted as a wrong answer."""


class Refusal(ValueError):
    """Text holds no value that can be read without guessing. `code` is a verdict code."""

    def __init__(self, reason: str, code: str = "invalid_json") -> None:
        super().__init__(reason)
        self.code = code


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Describe a misspelt name, and suggest the nearest one."""
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}; choose from: {', '.join(choices) or '(none)'}"
