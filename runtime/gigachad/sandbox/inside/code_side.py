"""The process that holds the code under test. It never sees the tests, and reports nothing."""

import atexit
import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

from gigachad.sandbox.inside.breakage import broken
from gigachad.sandbox.inside.link import CODE_FILE, Link
from gigachad.sandbox.job import CASE_SECONDS, WALL_FACTOR, CodeJob


def host_code(job_file: int, incoming: int, outgoing: int) -> None:
    with open(job_file, "rb") as file:
        host = _Host(CodeJob(*json.load(file)))
    link = Link(incoming, outgoing, lambda: os._exit(0))
    link.trusts_operators, link.trusts_class = True, lambda name: True
    link.actions |= {"load": host.load, "get": host.get, "run_program": host.run_program}
    link.actions |= {"timed_call": _timed_call, "call_on_json": _call_on_json}
    link.serve()


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    """Either timer's signal ends the process."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, WALL_FACTOR * seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _timed_call(function: Any, arguments: list[Any], seconds: float) -> Any:
    with _within(seconds):
        return function(*arguments)


def _call_on_json(function: Any, lines: str) -> Any:
    """As text, long arguments cross at once, and need not be sent back."""
    return _timed_call(function, list(map(json.loads, lines.split("\n"))), CASE_SECONDS)


class _Host:
    def __init__(self, job: CodeJob) -> None:
        self.job = job
        self.names: dict[str, Any] = {}

    def load(self) -> dict[str, str | None]:
        """Run the code. For each name that it defines: the module's name, if it is a module."""
        self.names = self._execute("solution")
        return {
            name: value.__name__ if isinstance(value, ModuleType) else None
            for name, value in self.names.items()
            if not name.startswith("__")
        }

    def get(self, name: str) -> Any:
        if self.job.breakage and name == self.job.entry_point:
            return broken(self.names[name], self.job.breakage)
        return self.names[name]

    def run_program(self, given: str, any_status: bool) -> str:
        """Real files stand behind 0 and 1, since fast solutions read and write them directly."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
            stdin.write(given.encode())
            stdin.seek(0)
            os.dup2(stdin.fileno(), 0)
            os.dup2(stdout.fileno(), 1)
            sys.stdin = open(0, closefd=False)  # noqa: SIM115
            sys.stdout = own = open(1, "w", closefd=False)  # noqa: SIM115
            with _within(CASE_SECONDS):
                try:
                    self._execute("__main__")
                except SystemExit as stop:
                    if stop.code and not any_status:
                        raise
                for thread in threading.enumerate():
                    if thread is not threading.current_thread() and not thread.daemon:
                        thread.join()
                atexit._run_exitfuncs()
            for stream in (sys.stdout, own):
                with suppress(ValueError):  # The program may have closed it.
                    stream.flush()
            # A file that the program opened on 0 or 1 must close now, not during the next case.
            vars(sys.modules["__main__"]).clear()
            os.dup2(2, 0)
            os.dup2(2, 1)
            stdout.seek(0)
            return stdout.read().decode(errors="replace")

    def _execute(self, name: str) -> dict[str, Any]:
        sys.modules[name] = module = ModuleType(name)
        with suppress(Exception):  # A fault in the task's own code is not the answer's.
            exec(compile(self.job.given, "<task>", "exec"), vars(module))
        exec(compile(self.job.code, CODE_FILE, "exec"), vars(module))
        return vars(module)
