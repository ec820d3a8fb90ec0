"""The process that holds the tests. It reaches the code only through calls, and reports."""

import ast
import builtins
import json
import os
import re
import sys
import traceback
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

from gigachad.sandbox.inside.cases import Cases, WrongAnswerError, brief
from gigachad.sandbox.inside.collect import TESTS_FILE, NotRun, Source
from gigachad.sandbox.inside.evalplus import assert_agrees
from gigachad.sandbox.inside.link import Link
from gigachad.sandbox.job import Result, TestsJob
from gigachad.sandbox.rules import LIVECODEBENCH, declared_in


def host_tests(job_file: int, incoming: int, outgoing: int, report_file: int) -> None:
    def report(result: Result) -> NoReturn:
        os.write(report_file, json.dumps([result.code, result.reason[:600]]).encode())
        os._exit(0)

    with open(job_file, "rb") as file:
        job = TestsJob(*json.load(file))
    sys.set_int_max_str_digits(0)  # Published tests spell out huge factorials.
    # Reported at once, not raised: a test that expects an exception must not take it for one.
    gone = Result("exited_early", "the code exited before the tests had finished")
    report(_Session(job, Link(incoming, outgoing, lambda: report(gone))).run())


class _Session:
    def __init__(self, job: TestsJob, link: Link) -> None:
        self.job, self.link = job, link
        self.defined: dict[str, str | None] = {}
        self.source: Source | None = None
        self.classes: set[str] = set()
        link.trusts_class = self.classes.__contains__

    def run(self) -> Result:
        try:
            if self.job.entry_point is not None:
                self.defined = dict(self.link.ask("load"))
                if self.job.entry_point not in self.defined:
                    return Result("no_entry_point", f"`{self.job.entry_point}` is not defined")
            if self.job.tests is not None:
                self.source = Source(self.job.tests)
                self.source.run(self._namespace(self.source), self.job.entry_point)
                if not self.link.calls:
                    return Result("not_tested", "the tests never call the code")
        except BaseException as error:
            return self._failure(error)
        return Result("ok", "passed")

    def _namespace(self, source: Source) -> dict[str, Any]:
        """The code supplies only what the tests lack: it cannot replace `abs` or a given helper."""
        sys.modules["__main__"] = module = ModuleType("__main__")
        given: dict[str, Any] = {}
        with suppress(Exception):
            exec(compile(self.job.given, "<task>", "exec"), given)
        names = vars(module)
        for name in source.modules - self.defined.keys():
            with suppress(ImportError):  # Published tests count on the solution to import these.
                names[name] = import_module(name)
        entry_point = self.job.entry_point or ""
        shared = {entry_point, *re.findall(r"(?m)^class (\w+)", self.job.given)}
        for name in sorted({*source.names, entry_point} & self.defined.keys()):
            # By defining the tests' own `METADATA`, the code must not get its operators trusted.
            is_theirs = hasattr(builtins, name) or (name[0].isupper() and name in source.bound)
            if name in given and name not in shared:
                names[name] = given[name]
            elif name == entry_point or not is_theirs:
                names[name] = self._fetch(name)
        given |= names
        names["__builtins__"] = vars(builtins) | {"__import__": self._import}
        cases = Cases(self.link, is_contest=declared_in(source.text) == LIVECODEBENCH)
        names |= {"run_program": cases.run_program, "assert_prints": cases.assert_prints}
        names["assert_returns"] = cases.assert_returns
        names["assert_agrees"] = partial(assert_agrees, cases)
        return names

    def _fetch(self, name: str) -> Any:
        if name != self.job.entry_point and (module := self.defined[name]):
            return import_module(module) if _is_standard(module) else None
        # Tests that name one of the code's classes mean to use its operators.
        if name[0].isupper() and name != "Solution":
            self.link.trusts_operators = True
            self.classes.add(name)
        return self.link.ask("get", name)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """A module that does not exist, or lacks the entry point asked of it, is the code."""
        top, *inner = name.split(".")
        if not level and top != "solution" and (top in sys.modules or find_spec(top)):
            real = __import__(name, fromlist=fromlist)
            entry_point = self.job.entry_point
            if entry_point not in (fromlist or ()) or hasattr(real, str(entry_point)):
                return real
        module = ModuleType(name)
        wanted = self.source.words if self.source else set()
        vars(module).update({key: self._fetch(key) for key in self.defined if key in wanted})
        vars(module).update({key: module for key in inner if key not in self.defined})
        return module

    def _failure(self, error: BaseException) -> Result:
        if isinstance(error, WrongAnswerError):
            return Result("tests_failed", str(error))
        kind = type(error).__name__
        code_line = vars(error).get("_remote_line")
        is_local = "_remote_text" not in vars(error)
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == TESTS_FILE]
        statement = self.source.statement_at(lines[-1]) if self.source and lines else None
        shown = ast.unparse(statement).partition("\n")[0][:240] if statement else ""
        text = str(vars(error).get("_remote_text", error))[:240]
        if isinstance(error, NotRun) or kind in ("Skipped", "SkipTest", "XFailed"):
            return Result("not_tested", f"a test did not run: {text or 'it was skipped'}")
        if isinstance(error, SystemExit) or kind == "Exit":
            return Result("exited_early", "it exited before the tests had finished")
        if isinstance(error, MemoryError):
            return Result("memory_limit", "it ran out of memory")
        if is_local and (isinstance(error, AssertionError) or kind == "Failed"):
            if self.source and self.source.seen and isinstance(statement, ast.Assert):
                text = f"got {brief.repr(self.source.seen[0])}"
            return Result("tests_failed", f"`{shown}` failed{': ' if text else ''}{text}")
        where = f" on line {code_line} of the code" if code_line else ""
        during = f"`{shown}`" if shown else "running it"
        return Result("runtime_error", f"{during} raised {kind}{where}: {text}")


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in {*sys.stdlib_module_names, "numpy"}
