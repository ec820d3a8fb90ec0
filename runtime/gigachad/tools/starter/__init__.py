"""The project that `gigachad init` writes: some of this repository's own suites."""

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


def source_folder() -> Path:
    """A wheel carries the files. An editable install finds them in its checkout."""
    here = Path(__file__).parent
    for folder in (here / "project", here.parents[3]):
        if (folder / CONFIG_NAME).is_file():
            return folder
    raise GigachadError(f"{here}: the starter project is missing; reinstall pytest-gigachad")


class Manifest(msgspec.Struct):
    suites: tuple[str, ...]
    command: str
    suite_files: tuple[str, ...]
    check_files: tuple[str, ...]


def manifest() -> Manifest:
    return msgspec.toml.decode(read_text(source_folder() / "suites/starter.toml"), type=Manifest)


def starter_config() -> str:
    """The tables that the shipped baselines were recorded under, and no others."""
    heading = re.compile(rf"\[(repair|(suites|gates)\.({'|'.join(manifest().suites)}))\]")
    tables = re.split(r"(?m)^(?=\[)", read_text(source_folder() / CONFIG_NAME))
    # Comments at the end of a table are about the next one.
    wanted = (re.sub(r"(\n(#.*)?)+\Z", "", table) for table in tables if heading.match(table))
    return _HEAD + "\n\n".join(wanted) + "\n"


def copied_files(names: tuple[str, ...]) -> dict[str, str]:
    folder = source_folder()
    return {name: read_text(folder / name) for name in names if (folder / name).is_file()}
