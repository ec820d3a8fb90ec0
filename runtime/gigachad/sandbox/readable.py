"""What sandboxed code may read, and that policy as macOS wants it written."""

import json
import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from gigachad.core.errors import SandboxError

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/usr/share/zoneinfo", "/etc/ld.so.cache", "/dev/urandom", "/dev/null"),
)
_SANDBOX_EXEC = Path("/usr/bin/sandbox-exec")


def readable_paths(packages: Iterable[str]) -> list[str]:
    """Libraries only. A whole prefix is never included, as it may be a project or a home."""
    own = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib"]
    return [os.path.realpath(path) for path in (*_SYSTEM, *own, *packages) if Path(path).exists()]


def sandbox_exec_command(root: str, packages: Iterable[str]) -> list[str]:
    if not _SANDBOX_EXEC.exists():
        raise SandboxError(f"refusing to run model-written code: {_SANDBOX_EXEC} is missing")
    return [str(_SANDBOX_EXEC), "-p", seatbelt_profile(root, packages)]


def seatbelt_profile(root: str, packages: Iterable[str]) -> str:
    def under(paths: Iterable[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    python = [sys.executable, os.path.realpath(sys.executable), f"{sys.prefix}/pyvenv.cfg"]
    python += [os.path.realpath(f"{sys.base_prefix}/{part}") for part in ("Python", "Resources")]
    system = ["/System/Library", "/System/Volumes/Preboot/Cryptexes", "/private/var/db/dyld"]
    return f"""(version 1)
(deny default)
(allow process-fork sysctl-read file-read-metadata)
(allow signal (target same-sandbox))
(allow process-exec {under(python)})
(allow file-read* (literal "/") {under([*readable_paths(packages), *python, *system])})
(allow file-read* file-write* (literal "/dev/null") {under([root])})
"""
