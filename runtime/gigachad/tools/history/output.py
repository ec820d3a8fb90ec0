"""What the commands that read traces print and write."""

import sys
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.files import write_text
from gigachad.core.terminal import printable


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def write_new(path: Path, text: str) -> None:
    """Write a file whole or not at all, and never over another."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        cause = "it exists; move it or choose another name" if path.exists() else error.strerror
        raise GigachadError(f"cannot write {path}: {cause}") from None
    try:
        write_text(path, text)
    except BaseException:
        path.unlink()
        raise
