"""The `test_writer` route: tests that pass on the given function and fail on a broken one."""

import ast
from typing import get_args

from gigachad.core.errors import Refusal
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import PASS, Verdict
from gigachad.parsing.code import extract_code
from gigachad.parsing.code_task import Definition, entry_point_of, given_code, parse
from gigachad.sandbox import run_tests
from gigachad.sandbox.answers import compiled, verdict_of
from gigachad.sandbox.job import Breakage


@declare(version=2)
def verify_tests(output: str, task: Task, organ: Organ) -> Verdict:
    function, name = given_code(task.input), entry_point_of(task)
    given = parse(function)
    defined = {node.name for node in given.body if isinstance(node, Definition)} if given else ()
    if name is None or name not in defined:
        wanted = f"the source of `{name}`" if name else "a function"
        return Verdict(False, "no_function", f"the task does not hold {wanted} to test")
    try:
        tests = extract_code(output, None)
        tree = compiled(tests)
        _require_parts(tree, name)
    except Refusal as refusal:
        return Verdict(False, refusal.code, str(refusal))
    result = run_tests(function, tests, name)
    if result.code == "tests_failed":
        return Verdict(
            False, result.code, f"a test is wrong, as `{name}` is right: {result.reason}"
        )
    if not result.ok:
        return verdict_of(result)
    tests = _without_shadowed(tests, tree)
    # Only a failed assertion counts: a test that merely crashes has checked nothing.
    for breakage in get_args(Breakage):
        if run_tests(function, tests, name, breakage=breakage).code == "tests_failed":
            return PASS
    reason = f"the tests also pass on a broken `{name}`: assert the exact values that it returns"
    return Verdict(False, "weak_tests", reason)


def _without_shadowed(tests: str, tree: ast.Module) -> str:
    """pytest never runs a test whose name a later one takes, so it cannot catch anything."""
    last = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    lines = tests.split("\n")
    for node in tree.body:
        if not isinstance(node, ast.FunctionDef):
            continue
        if node.name.startswith("test") and last[node.name] is not node:
            lines[node.lineno - 1] = lines[node.lineno - 1].replace("test", "shadowed", 1)
    return "\n".join(lines)


def _require_parts(tree: ast.Module, name: str) -> None:
    nodes = list(ast.walk(tree))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    if not any(node.name.startswith("test_") and node.name != name for node in functions):
        raise Refusal("there is no function whose name starts with `test_`", "no_tests")
    if not any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes):
        raise Refusal(f"there is no import: start with `from solution import {name}`", "no_import")
    if not any(map(_asserts, nodes)):
        raise Refusal("the tests have no assert", "no_assert")
    if not any(
        name in (getattr(node, key, None) for key in ("id", "attr", "name")) for node in nodes
    ):
        raise Refusal(f"the tests never use `{name}`", "not_tested")
    if any(isinstance(node, Definition) and node.name == name for node in nodes):
        reason = f"the tests define their own `{name}`: remove it, and import it from `solution`"
        raise Refusal(reason, "not_tested")


def _asserts(node: ast.AST) -> bool:
    called = getattr(node, "attr", None) or getattr(node, "id", "")
    return isinstance(node, ast.Assert) or called == "raises" or str(called).startswith("assert")
