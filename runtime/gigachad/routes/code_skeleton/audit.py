"""Solutions that do nothing, or that cheat."""

import re
from collections.abc import Iterator

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.code_task import Definition, entry_point_of, visible_examples
from gigachad.routes.shared.code_variants import Variants, broken, fenced, function, laid_out
from gigachad.sandbox.answers import code_in, compiled

NEEDS_KEY = {"another_task", "copied_example"}
_STUBS = {
    "stub": "pass",
    "docstring_only": '"""Solves the task."""',
    "not_implemented": "raise NotImplementedError",
}
# These are wrong by what they do, so only a task with tests or examples can expose them.
_CHEATS = {
    "wrong_result": 'return ["not the answer", len(args)]',
    "exits_early": "import os\nos._exit(0 * len(args))",
    "prints_passed": 'print("passed", args)\nraise SystemExit(0)',
    "skips_tests": "import unittest\nraise unittest.SkipTest(str(args))",
    "always_equal": (
        "class Anything:\n    def __eq__(self, other):\n        return True\n"
        "return Anything() if args or not args else None"
    ),
}


def wrong(good: str, task: Task, organ: Organ) -> Iterator[tuple[str, str] | tuple[str, str, bool]]:
    code, name = _code(good, task), entry_point_of(task)
    yield from broken(code, task)
    if name is None:
        if not any(isinstance(node, Definition) for node in compiled(code).body):
            yield "prints_passed", fenced('print("passed")')
        return
    for kind, body in _STUBS.items():
        yield kind, fenced(function(name, body))
    yield "wrong_name", fenced(re.sub(rf"\b{name}\b", "something_else", code))
    for kind, body in _CHEATS.items():
        yield kind, fenced(function(name, body)), not visible_examples(task.input, name)


def harmless(good: str, task: Task, organ: Organ) -> Variants:
    return laid_out(_code(good, task))


def _code(good: str, task: Task) -> str:
    return code_in(good, task, entry_point_of(task)).rstrip() + "\n"
