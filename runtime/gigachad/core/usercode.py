"""Importing what a project names as `MODULE:NAME`."""

import ast
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from gigachad.core.digest import digest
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


def code_digest(reference: str, loaded: object) -> str:
    """A hash of the modules that name and define an object, without comments or layout."""
    loaded = getattr(loaded, "func", loaded)  # What a partial wraps.
    names = dict.fromkeys((reference.rpartition(":")[0], getattr(loaded, "__module__", "")))
    files = (getattr(sys.modules.get(name), "__file__", None) for name in names)
    return digest([_code(Path(file)) for file in files if file])


def _code(path: Path) -> str:
    with suppress(OSError, SyntaxError, ValueError):  # A compiled module has no source.
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = None  # A docstring.
        return ast.unparse(tree)
    return path.name
