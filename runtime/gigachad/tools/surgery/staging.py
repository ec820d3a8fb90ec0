"""Writing a folder so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gigachad.core.errors import GigachadError


def check_target(out: Path, source: Path) -> None:
    if out.resolve().is_relative_to(source.resolve()):
        raise GigachadError(f"{out} is the model's own folder or lies inside it; choose another")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise GigachadError(f"{out} already exists and is not an empty folder; choose another")
    if out.resolve().is_mount():
        raise GigachadError(
            f"{out} is a mount point, which cannot be replaced; use {out / 'model'}"
        )


@contextmanager
def staged(out: Path, size: int) -> Iterator[Path]:
    """A hidden folder beside `out`, renamed to it on success and deleted on failure."""
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(out.parent).free) < size:
        raise GigachadError(
            f"{out}: the model takes {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free"
        )
    draft = out.with_name(f".gigachad-partial-{secrets.token_hex(4)}")
    try:
        draft.mkdir()
        yield draft
        for path in draft.rglob("*"):
            if path.is_file():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
        draft.rename(out)  # This fails if another program has put files there since.
    finally:
        shutil.rmtree(draft, ignore_errors=True)
