"""A virtual environment with this checkout's wheel, as a user would install it."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
VENV_HELP = "install the wheel here, or use the one that an earlier script installed here"


def installed(home: Path, *, borrow: bool) -> dict[str, str]:
    """The variables to run commands with. With `borrow`, the dependencies are this Python's."""
    if not (home / "bin" / "gigachad").exists():
        _install(home, borrow=borrow)
    path = f"{home.absolute() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"CHECKOUT": str(CHECKOUT), "PATH": path}


def _install(home: Path, *, borrow: bool) -> None:
    pip, python = [sys.executable, "-m", "pip", "--quiet"], home.absolute() / "bin" / "python"
    venv.create(home, symlinks=True)
    with tempfile.TemporaryDirectory() as wheels:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, CHECKOUT], check=True)
        (wheel,) = Path(wheels).glob("*.whl")
        wanted = ["--no-deps", str(wheel)] if borrow else [f"{wheel}[prune]"]
        subprocess.run([*pip, "--python", python, "install", *wanted], check=True)
    if borrow:
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
        ours = (folder for folder in sys.path if folder.endswith("-packages"))
        (packages / "borrowed.pth").write_text("\n".join(ours))
        (home / "bin" / "pytest").write_text(f'#!/bin/sh\nexec "{python}" -P -m pytest "$@"\n')
        (home / "bin" / "pytest").chmod(0o755)
