"""A virtual environment with this checkout's wheel, installed as the README says."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from pages import CHECKOUT, README, blocks

VENV_HELP = "install the wheel here, or use the one that an earlier script installed here"


def installed(home: Path) -> dict[str, str]:
    """The variables to run commands with."""
    home = home.absolute()
    path = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"CHECKOUT": str(CHECKOUT), "PATH": path}
    environment.pop("PYTHONPATH", None)  # It could hide the wheel behind the checkout.
    if not (home / "bin" / "gigachad").exists():
        _create(home)
        (command,) = (block.text for block in blocks(README) if "install" in block.options)
        quiet = environment | {"PIP_QUIET": "1"}
        subprocess.run(["sh", "-ec", command], cwd=CHECKOUT, env=quiet, check=True)
    return environment


def _create(home: Path) -> None:
    """It borrows this Python's packages, so pip has no dependency to fetch."""
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    ours = (folder for folder in sys.path if folder.endswith("-packages"))
    (packages / "borrowed.pth").write_text("\n".join(ours))
    for name in ("pip", "pytest"):
        script = home / "bin" / name
        script.write_text(f'#!/bin/sh\nexec "{home / "bin" / "python"}" -P -m {name} "$@"\n')
        script.chmod(0o755)
