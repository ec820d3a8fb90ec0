"""The caller's side: a pool of warm servers, one for each thread that is running code."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

from gigachad.core.errors import SandboxError
from gigachad.sandbox.job import Breakage, CodeJob, Limits, Result, TestsJob
from gigachad.sandbox.readable import sandbox_exec_command
from gigachad.sandbox.rules import declared_in, rules_named

_METHODS = {"linux": "Landlock and seccomp", "darwin": "sandbox-exec (untested)"}
_START = """
import json, sys
setup, standard = json.loads(sys.argv.pop()), sys.path[:]
sys.path += setup["imports"]
from gigachad.sandbox.inside.server import serve
sys.path[:] = standard + setup["packages"]
serve(setup["root"])
"""
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "TZ": "UTC"}
# By default glibc reserves 64 MiB of address space for each thread, which the memory limit counts.
_ENVIRONMENT["MALLOC_ARENA_MAX"] = "1"
_GRACE_SECONDS = 60


class Availability(NamedTuple):
    ok: bool
    detail: str
    """The isolation in use, or why there is none."""


def availability() -> Availability:
    """Whether code can be run here, found by running some."""
    try:
        result = run_tests("def one():\n    return 1\n", "assert one() == 1", "one")
    except SandboxError as error:
        return Availability(False, str(error))
    return Availability(result.ok, _METHODS[sys.platform] if result.ok else result.reason)


def run_tests(
    code: str,
    tests: str | None,
    entry_point: str | None,
    *,
    given: str = "",
    breakage: Breakage | None = None,
    limits: Limits | None = None,
) -> Result:
    """Run `tests` against `code`, or with None only load it. Raises SandboxError.

    Without an entry point, `code` is a program for the tests to run. `given` is source from the
    task, which runs first. `breakage` makes the entry point misbehave, to try out the tests.
    """
    if declared := declared_in(tests):
        rules = rules_named(declared, tests or "")
        given, limits = rules.setup + given, limits or rules.limits
    limits = limits or Limits()
    try:
        server = _idle.pop()
    except IndexError:
        server = None
    try:
        if server is None or server.has_ended():
            server = _Server()
        result = server.run(
            CodeJob(given, code, entry_point, breakage), TestsJob(given, tests, entry_point), limits
        )
    except BaseException as error:
        if server is not None:
            server.close()
        if isinstance(error, OSError):
            raise SandboxError(f"the sandbox failed: {error}") from None
        raise
    _idle.append(server)
    return result


class _Server:
    def __init__(self) -> None:
        if sys.platform not in _METHODS:
            raise SandboxError(
                f"refusing to run model-written code: there is no sandbox for {sys.platform}; "
                "use Linux (WSL 2 will do) or macOS"
            )
        # The rest of the path may hold the user's project.
        packages = [one for one in sys.path if Path(one).name in ("site-packages", "dist-packages")]
        imports = _import_folders()
        self.root = os.path.realpath(tempfile.mkdtemp(prefix="gigachad-sandbox-"))
        setup = json.dumps({"imports": imports, "packages": packages, "root": self.root})
        command = [sys.executable, "-S", "-P", "-B", "-X", "utf8", "-c", _START, setup]
        if sys.platform == "darwin":
            command = sandbox_exec_command(self.root, [*imports, *packages]) + command
        # Some builds of Python need this to start. The server forgets it before it runs any code.
        loader = {key: os.environ[key] for key in ("LD_LIBRARY_PATH",) if key in os.environ}
        self.socket, theirs = socket.socketpair()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self.process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=self.log,
                stderr=self.log,
                cwd=self.root,
                env=_ENVIRONMENT | loader,
                start_new_session=True,
            )

    def has_ended(self) -> bool:
        if ended := self.process.poll() is not None:
            self.close()
        return ended

    def run(self, code: CodeJob, tests: TestsJob, limits: Limits) -> Result:
        # Jobs travel as open files, so no answer key lingers in the memory that children inherit.
        with ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
            for file, job in zip(files, (code, tests), strict=False):
                file.write(json.dumps(job).encode())
                file.seek(0)
            self.socket.settimeout(limits.wall_seconds + _GRACE_SECONDS)
            reply = b""
            with suppress(ConnectionError), self.socket.makefile("rb") as replies:
                request = json.dumps(limits).encode()
                socket.send_fds(self.socket, [request], [file.fileno() for file in files])
                reply = replies.readline()
            if not reply:
                # Its socket closes before its last words are written.
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(_GRACE_SECONDS)
                self.log.seek(0)
                last_line = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise SandboxError(f"the sandbox stopped: {last_line or 'it was killed'}")
            ending = Result(*json.loads(reply))
            if ending.code == "unconfined":
                raise SandboxError(f"refusing to run model-written code: {ending.reason}")
            return _reported(files[2]) if ending.ok else ending

    def close(self) -> None:
        """The server sees its socket close, ends its children, and removes its folder."""
        self.socket.close()
        self.log.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE_SECONDS)
        shutil.rmtree(self.root, ignore_errors=True)


def _reported(file: IO[bytes]) -> Result:
    file.seek(0)
    with suppress(ValueError, RecursionError):
        match json.loads(file.read(1 << 16)):
            case [str(code), str(reason)]:
                return Result(code, reason.encode(errors="backslashreplace").decode())
    return Result("exited_early", "the process exited before the tests had finished")


def _import_folders() -> list[str]:
    folders = [str(Path(__file__).parents[2])]
    for name in ("landlockpy", "seccompy") if sys.platform == "linux" else ():
        spec = find_spec(name)
        if spec is None or spec.origin is None:
            raise SandboxError(f"refusing to run model-written code: {name} is not installed")
        folders.append(str(Path(spec.origin).parents[1]))
    return folders


_idle: deque[_Server] = deque()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
