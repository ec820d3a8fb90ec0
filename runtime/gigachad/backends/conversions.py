"""The cache of converted models."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from gigachad.core.errors import BackendError
from gigachad.core.folders import cache_folder

ABOUT_NAME = "about.json"


def conversions_folder() -> Path:
    return cache_folder() / "models"


def converted(key: str, about: dict[str, str], convert: Callable[[Path], None]) -> Path:
    """The folder for `key`, made once. It appears whole or not at all."""
    folder = conversions_folder() / key
    if folder.is_dir():
        return folder
    from filelock import FileLock

    draft = folder.with_suffix(".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if folder.is_dir():
                return folder
            shutil.rmtree(draft, ignore_errors=True)  # Left by a process that was killed.
            draft.mkdir()
            try:
                convert(draft)
                (draft / ABOUT_NAME).write_text(json.dumps(about), encoding="utf-8")
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise BackendError(f"cannot write to {folder.parent}: {error.strerror}") from None
    return folder
