"""`gigachad init`."""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from gigachad.config import CONFIG_NAME, load_config
from gigachad.core.errors import GigachadError
from gigachad.core.terminal import printable
from gigachad.tools import starter
from gigachad.tools.history.output import write_new

# A new pytest.ini would silently take the place of settings in any of these.
_PYTEST_SETTINGS = (
    "pyproject.toml",
    "pytest.toml",
    ".pytest.toml",
    ".pytest.ini",
    "setup.cfg",
    "tox.ini",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: this folder"
    )


def _would_clash(folder: Path, names: Iterable[str]) -> bool:
    """pytest refuses two test files of one name, unless one of them is in a package."""
    theirs = {path.name for path in (*folder.glob("test_*.py"), *folder.glob("test*/**/*.py"))}
    return any(Path(name).name in theirs for name in names)


def main(arguments: Namespace) -> int:
    folder: Path = arguments.folder
    if os.path.lexists(folder) and not folder.is_dir():
        raise GigachadError(f"{folder}: not a folder")
    manifest = starter.manifest()
    parts = list(manifest.parts)
    if os.path.lexists(folder / CONFIG_NAME):
        # The tests of a suite that the project does not declare could only fail.
        declared = load_config(folder).suites.keys()
        parts = [part for part in parts if declared >= set(part.suites)]
    files = {CONFIG_NAME: manifest.config(), ".gitignore": starter.GITIGNORE}
    if not any(os.path.lexists(folder / name) for name in _PYTEST_SETTINGS):
        files["pytest.ini"] = starter.PYTEST_INI
    for part in parts:
        files |= part.copies()
    files |= manifest.copied_checks()
    if _would_clash(folder, files):
        files["suites/__init__.py"] = ""
    for name, text in files.items():
        if os.path.lexists(folder / name):
            hint = "; it should ignore reports/runs/" if name == ".gitignore" else ""
            print(printable(f"kept   {folder / name} (it exists{hint})"))
        else:
            write_new(folder / name, text)
            print(printable(f"wrote  {folder / name}"))

    for path in (folder / name for name in (*_PYTEST_SETTINGS, "pytest.ini")):
        if path.is_file() and re.search(rb"(?m)^\s*testpaths\s*=(?!.*\bsuites)", path.read_bytes()):
            print(printable(f"\nAdd suites to testpaths in {path}, or pytest will not look there."))

    for part in (part for part in manifest.parts if part not in parts):
        print(f"\n{part.name} were left out, since your {CONFIG_NAME} does not declare them.")

    commands = {"pytest": "audit and fuzz your routes; loads no model"}
    commands |= {part.command: part.purpose for part in parts}
    width = max(map(len, commands))
    steps = [] if folder == Path() else [f"cd {shlex.quote(str(folder))}"]
    steps += (f"{command:{width}}  # {purpose}" for command, purpose in commands.items())
    print(printable("\n  ".join(["\nNext:", *steps])))
    return 0
