"""Importing what a project names as `MODULE:NAME`."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from gigachad.core.errors import GigachadError


def load_object(reference: str, root: Path) -> Any:
    """The project's folder and the working folder are searched, as `python -m` would."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise GigachadError(f"{reference!r} is not of the form MODULE:NAME")
    if not module.startswith("gigachad."):
        for folder in (str(Path.cwd()), str(root)):
            if folder not in sys.path:
                sys.path.insert(0, folder)
    try:
        return getattr(import_module(module), name)
    except Exception as error:
        raise GigachadError(f"cannot load {reference}: {type(error).__name__}: {error}") from None
