"""Reading and writing files so that a failure names its cause and loses nothing."""

import os
from collections.abc import Iterable
from pathlib import Path

from gigachad.core.errors import GigachadError

MAX_BYTES = 2 << 30


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GigachadError(f"{path}: larger than {MAX_BYTES >> 30} GiB; split it")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GigachadError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GigachadError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file in one step: a kill or a full disk leaves the old one whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines([text] if isinstance(text, str) else text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GigachadError(f"cannot write {path}: {error.strerror}") from None
