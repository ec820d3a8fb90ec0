"""The project that `gigachad init` writes: samples, and some of this repository's own suites."""

import re
from pathlib import Path

import msgspec

from gigachad.config import CONFIG_NAME
from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text

_HEAD = """\
# Built-in organs and profiles need no declaration. Add yours as [organs.NAME] and [suites.NAME].
profile = "default"  # or "tiny" for smaller models, or "gpu"

"""
_IGNORED = (".venv", "__pycache__", ".benchmarks", ".hypothesis", ".pytest_cache", "reports/runs")
GITIGNORE = "".join(f"{folder}/\n" for folder in _IGNORED)
PYTEST_INI = "[pytest]\naddopts = --strict-markers\n"
_EVERY_ROUTE, _OWN_ROUTES = "INSTALLED_ROUTES_TOO = True", "INSTALLED_ROUTES_TOO = False"


def source_folder() -> Path:
    """A wheel carries the files. An editable install finds them in its checkout."""
    here = Path(__file__).parent
    for folder in (here / "project", here.parents[3]):
        if (folder / CONFIG_NAME).is_file():
            return folder
    raise GigachadError(f"{here}: the starter project is missing; reinstall pytest-gigachad")


class Part(msgspec.Struct, kw_only=True):
    """Suites that come and go together, with their paths from the project in `folder`."""

    name: str
    folder: str = "."
    suites: tuple[str, ...]
    organs: tuple[str, ...] = ()
    command: str
    purpose: str
    files: tuple[str, ...]

    def tables(self) -> list[str]:
        """Those that its baselines were recorded under, and no others."""
        suites, organs = "|".join(self.suites), "|".join(self.organs)
        heading = re.compile(rf"(?m)^\[(repair|(suites|gates)\.({suites})|organs\.({organs}))\]")
        text = read_text(source_folder() / self.folder / CONFIG_NAME)
        # A table starts with the comments above it.
        tables = re.findall(r"(?m)(?:^#.*\n)*^\[.*\n(?:(?!(?:#.*\n)*\[).*\n)*", text)
        return [table.strip() for table in tables if heading.search(table)]

    def copies(self) -> dict[str, str]:
        paths = {name: source_folder() / self.folder / name for name in self.files}
        return {name: read_text(path) for name, path in paths.items() if path.is_file()}


class Manifest(msgspec.Struct):
    checks: tuple[str, ...]
    parts: tuple[Part, ...]

    def config(self) -> str:
        return _HEAD + "\n\n".join(table for part in self.parts for table in part.tables()) + "\n"

    def copied_checks(self) -> dict[str, str]:
        """Here they try every installed route, and in a new project only its own."""
        texts = {name: read_text(source_folder() / name) for name in self.checks}
        return {name: text.replace(_EVERY_ROUTE, _OWN_ROUTES) for name, text in texts.items()}


def manifest() -> Manifest:
    return msgspec.toml.decode(read_text(source_folder() / "suites/starter.toml"), type=Manifest)
