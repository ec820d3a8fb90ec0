"""A warm process that forks two confined children for each run, and holds them to their limits.

One child has the code and the other has the tests. Only the second can report a result.
"""

import gc
import json
import os
import random
import resource
import select
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from gigachad.sandbox.inside.code_side import host_code
from gigachad.sandbox.inside.tests_side import host_tests
from gigachad.sandbox.job import Limits, Result

if sys.platform == "linux":
    from gigachad.sandbox.inside.linux import Confinement
else:

    class Confinement:
        """On macOS the whole server already runs under sandbox-exec."""

        def apply(self, scratch: str) -> None:
            resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))


TICK_SECONDS = 0.05
MAX_OPEN_FILES = 32
_THREAD_STACK = 8 << 20
_OUT_OF_TIME = (signal.SIGXCPU, signal.SIGPROF, signal.SIGALRM)
_FINISHED = Result("ok", "")


def serve(root: str) -> None:
    caller = socket.socket(fileno=0)
    os.environ.pop("LD_LIBRARY_PATH", None)
    site.setquit()
    threading.stack_size(_THREAD_STACK)
    # No file's mode or times can be changed, so a copy takes only the contents.
    vars(shutil).update(copymode=_copy_nothing, copystat=_copy_nothing)
    try:
        try:
            confinement = Confinement()
        except Exception as error:
            sys.exit(f"refusing to run model-written code: {error}")
        gc.freeze()
        while True:
            request, files, _, _ = socket.recv_fds(caller, 4096, 3)
            if not request:
                return
            run = _Run(confinement, Limits(*json.loads(request)), tempfile.mkdtemp(dir=root))
            caller.sendall(json.dumps(run.finish(caller, *files)).encode() + b"\n")
    finally:
        _remove(root)


class _Run:
    def __init__(self, confinement: Confinement, limits: Limits, scratch: str) -> None:
        self.confinement, self.limits, self.scratch = confinement, limits, scratch
        self.children: list[int] = []

    def finish(self, caller: socket.socket, code_job: int, tests_job: int, report: int) -> Result:
        asks, answers, faults, alive = os.pipe(), os.pipe(), os.pipe(), os.pipe()
        try:
            self._fork(host_code, [code_job, asks[0], answers[1]], faults[1])
            self._fork(host_tests, [tests_job, answers[0], asks[1], report], faults[1], alive[1])
            for file in (code_job, tests_job, report, *asks, *answers, faults[1], alive[1]):
                os.close(file)
            # Children close this pipe before they run anything, so its word can be trusted.
            if fault := os.read(faults[0], 4096):
                return Result("unconfined", fault.decode(errors="replace").partition("\n")[0])
            ending = self._watch(caller, alive[0])
        finally:
            for child in self.children:
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
            exits = [os.wait4(child, 0) for child in self.children]
            os.close(faults[0])
            os.close(alive[0])
            _remove(self.scratch)
        for _, status, usage in exits if ending.ok else ():
            killer = -os.waitstatus_to_exitcode(status)
            spent = usage.ru_utime + usage.ru_stime
            if killer in _OUT_OF_TIME or spent > self.limits.seconds:
                return _too_slow()
            if killer == signal.SIGXFSZ:
                return self._too_much_output()
            if killer > 0 and killer != signal.SIGKILL:
                return Result("crashed", f"Python crashed: {signal.strsignal(killer)}")
        return ending

    def _fork(self, host: Callable[..., None], files: list[int], fault: int, *held: int) -> None:
        if child := os.fork():
            self.children.append(child)
            return
        try:
            self._confine([*files, fault, *held])
        except BaseException as error:
            os.write(fault, f"it could not be confined: {error}\n".encode())
            os._exit(1)
        os.close(fault)
        _exit_after(host, files)

    def _confine(self, kept: list[int]) -> None:
        os.chdir(self.scratch)
        os.environ.update(HOME=self.scratch, TMPDIR=self.scratch)
        tempfile.tempdir = self.scratch
        sys.argv = ["solution.py"]
        random.seed(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        with tempfile.TemporaryFile() as printed:
            os.dup2(printed.fileno(), 1)
            os.dup2(printed.fileno(), 2)
        edges = [2, *sorted(kept), 256]
        for low, high in pairwise(edges):
            os.closerange(low + 1, high)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        _limit(resource.RLIMIT_CPU, self.limits.seconds, self.limits.seconds + 1)
        _limit(resource.RLIMIT_FSIZE, self.limits.output)
        _limit(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
        _limit(resource.RLIMIT_CORE, 0)
        if sys.platform == "linux":
            _limit(resource.RLIMIT_AS, self.limits.memory)
        self.confinement.apply(self.scratch)

    def _watch(self, caller: socket.socket, alive: int) -> Result:
        """Until the tests end, the caller goes away, or a limit that no rlimit covers is passed."""
        deadline = time.monotonic() + self.limits.wall_seconds
        while True:
            ended = select.select([alive, caller.fileno()], [], [], TICK_SECONDS)[0]
            if self._scratch_is_full():
                return self._too_much_output()
            if ended:
                return _FINISHED
            if time.monotonic() > deadline:
                return _too_slow()
            if any(_threads(child) > self.limits.threads for child in self.children):
                return Result("thread_limit", f"it started over {self.limits.threads} threads")

    def _scratch_is_full(self) -> bool:
        count = size = 0
        folders = [self.scratch]
        while folders:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                        if count > self.limits.files or size > self.limits.output:
                            return True
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # What cannot be measured is not allowed.
                return True
        return False

    def _too_much_output(self) -> Result:
        limit = f"{self.limits.output >> 20} MiB or {self.limits.files} files"
        return Result("output_limit", f"it printed or wrote more than {limit}")


def _copy_nothing(*paths: object, follow_symlinks: bool = True) -> None:
    pass


def _too_slow() -> Result:
    return Result("timeout", "it ran out of time: look for a loop that never ends")


def _exit_after(host: Callable[..., None], files: list[int]) -> NoReturn:
    try:
        host(*files)
    finally:
        os._exit(0)


def _limit(kind: int, soft: int, hard: int | None = None) -> None:
    """A lower limit that the user already has stays in force."""
    ceiling = resource.getrlimit(kind)[1]
    hard = hard or soft
    if ceiling != resource.RLIM_INFINITY:
        soft, hard = min(soft, ceiling), min(hard, ceiling)
    resource.setrlimit(kind, (soft, hard))


def _threads(process: int) -> int:
    """Besides the main one. The folder has a link for each thread, and two of its own."""
    try:
        return Path(f"/proc/{process}/task").stat().st_nlink - 3
    except OSError:
        return 0


def _remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # Folders without permissions, or nested deeper than shutil can follow.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            with suppress(OSError):
                subprocess.run([*command, folder], check=False)
