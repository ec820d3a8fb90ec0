"""The conditions of published graders. Tests choose one on their first line: `# rules: NAME`."""

import re
from typing import NamedTuple

from gigachad.core.errors import SandboxError, unknown
from gigachad.sandbox.job import CASE_SECONDS, Limits

EVALPLUS, LIVECODEBENCH = "evalplus", "livecodebench"
_DECLARED = re.compile(r"# rules: (\w+)\n")
_MODULES = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
# The order matters: `pow` ends as the built-in, `Counter` as typing's and `random` as the module.
_CONTEST_SETUP = (
    "".join(f"from {name} import *\n" for name in (*_MODULES, "builtins", "typing"))
    + f"import {', '.join(_MODULES)}\n"
    + "sys.setrecursionlimit(50_000)\nsys.set_int_max_str_digits(50_000)\n"
)
_ROOMY = Limits(memory=4 << 30, output=256 << 20)


class Rules(NamedTuple):
    setup: str
    """Runs before the code."""
    limits: Limits


def declaration(name: str) -> str:
    return f"# rules: {name}\n"


def declared_in(tests: str | None) -> str | None:
    found = _DECLARED.match(tests or "")
    return found[1] if found else None


def rules_named(name: str, tests: str = "") -> Rules:
    if name == EVALPLUS:
        setup = "__import__('sys').set_int_max_str_digits(0)\n"
        return Rules(setup, _ROOMY._replace(seconds=60))
    if name == LIVECODEBENCH:
        cases = tests.count("\nassert_")
        return Rules(_CONTEST_SETUP, _ROOMY._replace(seconds=(CASE_SECONDS + 1) * cases + 5))
    raise SandboxError(f"`tests`: {unknown('set of rules', name, (EVALPLUS, LIVECODEBENCH))}")
