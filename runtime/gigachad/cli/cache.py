"""`gigachad cache`."""

import re
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tabulate import tabulate

from gigachad.backends.checkpoint import read_json
from gigachad.backends.conversions import ABOUT_NAME, conversions_folder
from gigachad.backends.store import store
from gigachad.core.errors import GigachadError
from gigachad.core.terminal import printable

# The cache may be set to a folder that also holds the user's own `models`, which must survive.
_OURS = re.compile(r"[0-9a-f]{16,}(\.partial|\.cleared)?")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "clear"], default="list")
    parser.add_argument("model", nargs="?", help="only this key, or models with this in their name")


def main(arguments: Namespace) -> int:
    try:
        return _list_or_clear(arguments)
    except OSError as error:
        raise GigachadError(f"{error.filename}: {error.strerror}") from None


def _list_or_clear(arguments: Namespace) -> int:
    folders = sorted(conversions_folder().glob("*/"))
    rows = {folder: _describe(folder) for folder in folders if _OURS.fullmatch(folder.name)}
    if arguments.model is not None:
        wanted = arguments.model
        rows = {f: row for f, row in rows.items() if wanted == row[0] or wanted in row[1]}
        if not rows or not wanted:
            raise GigachadError(f"no converted model matches {wanted!r}")
    if rows:
        headers = ["key", "model", "precision", "adapter", "size"]
        print(tabulate(rows.values(), headers, disable_numparse=True))
    if arguments.action == "clear":
        for folder in rows:
            # Renamed first, so that a half-deleted model is never loaded.
            doomed = folder.with_suffix(".cleared")
            shutil.rmtree(doomed, ignore_errors=True)  # Left by a clearing that was killed.
            if folder.exists():
                shutil.rmtree(folder.rename(doomed))
    verb = "cleared from" if arguments.action == "clear" else "in"
    print(f"{len(rows)} converted model(s) {verb} {conversions_folder()}")
    if arguments.model is None:
        size = sum(path.stat().st_size for path in store().files())
        if arguments.action == "clear":
            store().clear()
        print(f"{size / 1e6:,.1f} MB of stored answers {verb} {store().path.parent}")
    return 0


def _describe(folder: Path) -> list[str]:
    try:
        about = read_json(folder / ABOUT_NAME, optional=True) or {"model": "(unfinished)"}
    except GigachadError:
        about = {"model": "(damaged)"}
    size = sum(path.stat().st_size for path in folder.iterdir())
    names = (printable(str(about.get(key, ""))) for key in ("model", "precision", "adapter"))
    return [folder.name, *names, f"{size / 1e6:,.0f} MB"]
