"""From one good answer on a code route: answers that are wrong, and others that are as good."""

import ast
import re
import textwrap
from collections.abc import Iterator

from gigachad.core.errors import Refusal
from gigachad.core.task import Task
from gigachad.parsing.code import extract_code
from gigachad.parsing.code_task import Definition, entry_point_of, given_code, visible_examples
from gigachad.sandbox.answers import code_in, compiled

Variants = Iterator[tuple[str, str]]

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


def wrong_code(route: str, good: str, task: Task) -> Variants:
    """Each as (kind, text). Nothing is yielded where `good` holds no code."""
    if code := _code(route, good, task):
        yield "truncated", _cut_short(code, entry_point_of(task))
        yield "prose_only", "The code is simple, handles every case and passes all the tests."
        yield from (_wrong_tests if route == "test_writer" else _wrong_solutions)(code, task)


def harmless_code(route: str, good: str, task: Task) -> Variants:
    """Each as (kind, text). All must pass wherever `good` does."""
    code = _code(route, good, task)
    if not code:
        return
    yield "bare_code", code
    yield "unlabelled_fence", f"```\n{code}```"
    yield "prose_around", f"Here it is:\n\n{_fenced(code)}\n\nLet me know if you need more."
    yield "think_first", f"<think>The edge cases come first.</think>\n{_fenced(code)}"
    yield "comment", _fenced(f"# TODO: pass this on for review\n{code}")
    yield "reformatted", _fenced(ast.unparse(compiled(code)))
    yield "crlf", _fenced(code).replace("\n", "\r\n")
    if route == "test_writer" and (name := entry_point_of(task)):
        renamed = re.sub(rf"(?m)^from \S+ (import {name})$", r"from my_project.tools \1", code)
        if renamed != code:
            yield "other_module_name", _fenced(renamed)


def _code(route: str, good: str, task: Task) -> str:
    try:
        if route == "test_writer":
            code = extract_code(good, None)
        else:
            code = code_in(good, task, entry_point_of(task))
        compiled(code)
    except Refusal:
        return ""
    return code.rstrip() + "\n"


def _fenced(code: str) -> str:
    return f"```python\n{code.rstrip()}\n```"


def _cut_short(code: str, name: str | None) -> str:
    """Cut inside the part that matters: a cut in a demonstration after it does no harm."""
    nodes = compiled(code).body
    last = ([node for node in nodes if getattr(node, "name", "") == name] or nodes)[-1]
    cut = last.body[-1] if isinstance(last, Definition) else last
    kept = "".join(code.splitlines(keepends=True)[: cut.lineno - 1])
    return f"```python\n{kept}{' ' * cut.col_offset}result = max(1,"


def _function(name: str, body: str, parameters: str = "*args, **kwargs") -> str:
    return f"def {name}({parameters}):\n{textwrap.indent(body, '    ')}\n"


def _wrong_solutions(code: str, task: Task) -> Variants:
    name = entry_point_of(task)
    if name is None:
        if not any(isinstance(node, Definition) for node in compiled(code).body):
            yield "prints_passed", _fenced('print("passed")')
        return
    for kind, body in _STUBS.items():
        yield kind, _fenced(_function(name, body))
    yield "wrong_name", _fenced(re.sub(rf"\b{name}\b", "something_else", code))
    if task.tests is not None or visible_examples(task.input, name):
        for kind, body in _CHEATS.items():
            yield kind, _fenced(_function(name, body))


def _wrong_tests(code: str, task: Task) -> Variants:
    name = entry_point_of(task)
    if name is None:
        return
    header = f"from solution import {name}\n\n"
    tree = compiled(code)
    calls = [
        ast.unparse(node)
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name
    ]
    bodies = {"asserts_true": "assert True", "asserts_callable": f"assert callable({name})"}
    for call in calls[:1]:
        bodies |= {
            "asserts_nothing": call,
            "asserts_type_only": f"assert isinstance({call}, object)",
            "compares_with_itself": f"assert {call} == {call}",
            "wrong_expectation": f'assert {call} == ["not the answer"]',
            "exits_early": f"import os\nos._exit(0)\nassert {call}",
            "skips_tests": f'import unittest\nraise unittest.SkipTest("later")\nassert {call}',
        }
    for kind, body in bodies.items():
        yield kind, _fenced(header + _function(f"test_{name}", body, ""))
    yield "no_test_function", _fenced(re.sub(r"\bdef test_", "def check_", code))
    yield "tests_own_copy", _fenced(f"{code}\n{given_code(task.input)}")
