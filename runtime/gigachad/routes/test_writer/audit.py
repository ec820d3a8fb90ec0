"""Tests that prove nothing."""

import ast
import re

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.code import extract_code
from gigachad.parsing.code_task import entry_point_of, given_code
from gigachad.routes.shared.code_variants import Variants, broken, fenced, function, laid_out
from gigachad.sandbox.answers import compiled


def wrong(good: str, task: Task, organ: Organ) -> Variants:
    code, name = _code(good), entry_point_of(task)
    yield from broken(code, task)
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
        yield kind, fenced(header + function(f"test_{name}", body, ""))
    yield "no_test_function", fenced(re.sub(r"\bdef test_", "def check_", code))
    yield "tests_own_copy", fenced(f"{code}\n{given_code(task.input)}")


def harmless(good: str, task: Task, organ: Organ) -> Variants:
    code, name = _code(good), entry_point_of(task)
    yield from laid_out(code)
    renamed = re.sub(rf"(?m)^from \S+ (import {name})$", r"from my_project.tools \1", code)
    if renamed != code:
        yield "other_module_name", fenced(renamed)


def _code(good: str) -> str:
    return extract_code(good, None).rstrip() + "\n"
