"""Finding and running every test in some source: asserts, `test_*`, test classes and `check`."""

import ast
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

TESTS_FILE = "<tests>"
_RUNNERS = re.compile(r"((sys\.)?exit\()?(unittest|pytest)\.main\(")
Names = dict[str, Any]


class NotRun(BaseException):
    """A test that was skipped or cannot be called. It never counts as passed."""


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = ast.parse(text, TESTS_FILE)
        nodes = list(ast.walk(self.tree))
        self.names = {node.id for node in nodes if isinstance(node, ast.Name)}
        self.bound = set(filter(None, map(_bound_by, nodes)))
        owners = (node.value for node in nodes if isinstance(node, ast.Attribute))
        self.modules = {one.id for one in owners if isinstance(one, ast.Name)}
        self.modules &= sys.stdlib_module_names
        self.seen: list[Any] = []
        """The left side of the latest assert, if that was a comparison."""
        functions = {node.name for node in self.tree.body if isinstance(node, ast.FunctionDef)}
        self.uncalled_check = "check" in functions - self.names

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def statement_at(self, line: int) -> ast.stmt | None:
        around = [
            node
            for node in ast.walk(ast.parse(self.text))
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ]
        return around[-1] if around else None

    def run(self, names: Names, entry_point: str | None) -> None:
        names["__see__"] = self._see
        tree = ast.fix_missing_locations(_Prepare("pytest" in self.names).visit(self.tree))
        exec(compile(tree, TESTS_FILE, "exec"), names)
        if self.uncalled_check and entry_point is not None:
            names["check"](names[entry_point])
        for name, value in list(names.items()):
            if inspect.isclass(value) and value.__module__ == "__main__":
                _run_class(value, names)
            elif name.startswith("test") and inspect.isfunction(value):
                _run_function(value, names)

    def _see(self, *value: Any) -> Any:
        self.seen = list(value)
        return value[0] if value else True


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.alias(name=name, asname=other):
            return other or name
    return None


class _Prepare(ast.NodeTransformer):
    def __init__(self, uses_pytest: bool) -> None:
        self.uses_pytest = uses_pytest

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """A test that shares its name with a later one still runs."""
        tests = [one for one in node.body if isinstance(one, ast.FunctionDef)]
        last = {test.name: test for test in tests if test.name.startswith("test")}
        for test in tests:
            if last.get(test.name, test) is not test:
                test.name += f"_line_{test.lineno}"
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        see = ast.Name("__see__", ast.Load())
        if isinstance(node.test, ast.Compare):
            node.test.left = ast.Call(see, [node.test.left], [])
        else:
            node.test = ast.BoolOp(ast.And(), [ast.Call(see, [], []), node.test])
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        mentions = any(getattr(one, "attr", "") == "main" for one in ast.walk(node))
        return ast.Pass() if mentions and _RUNNERS.match(ast.unparse(node)) else node

    def visit_Import(self, node: ast.Import) -> ast.AST:
        """Importing pytest costs more than all the rest of a run."""
        return ast.Pass() if ast.unparse(node) == "import pytest" and not self.uses_pytest else node


def _run_class(kind: type, names: Names) -> None:
    unittest = sys.modules.get("unittest")
    if unittest and issubclass(kind, unittest.TestCase):
        unittest.defaultTestLoader.loadTestsFromTestCase(kind).debug()
    elif kind.__name__.startswith("Test"):
        for name in [name for name in dir(kind) if name.startswith("test")]:
            instance = kind()
            method = getattr(instance, name)
            if setup := getattr(instance, "setup_method", None):
                setup(*[method][: len(inspect.signature(setup).parameters)])
            _run_function(method, names, getattr(kind, "pytestmark", []))


def _run_function(test: Callable[..., Any], names: Names, outer_marks: Any = ()) -> None:
    marks = [*getattr(test, "pytestmark", ()), *outer_marks]
    module_marks = names.get("pytestmark", [])
    marks += module_marks if isinstance(module_marks, list) else [module_marks]
    _refuse_skips(test, marks)
    axes = [_cases(test, *mark.args, **mark.kwargs) for mark in marks if mark.name == "parametrize"]
    for combination in itertools.product(*axes):
        known = {name: value for case in combination for name, value in case.items()}
        with ExitStack() as cleanup:
            returned = _call(test, known, names, cleanup)
        if inspect.isgenerator(returned) or inspect.iscoroutine(returned):
            raise NotRun(f"{test.__name__} is a generator or a coroutine")


def _refuse_skips(test: Callable[..., Any], marks: Any) -> None:
    for mark in marks:
        if mark.name in ("skip", "xfail") or (mark.name == "skipif" and any(mark.args)):
            raise NotRun(f"{test.__name__} is marked {mark.name}")


def _cases(test: Callable[..., Any], argnames: Any, argvalues: Any, **_: Any) -> list[Names]:
    keys = argnames.replace(",", " ").split() if isinstance(argnames, str) else list(argnames)
    cases = []
    for row in argvalues:
        if type(row).__name__ == "ParameterSet":
            _refuse_skips(test, row.marks)
            values = row.values
        else:
            values = [row] if keys == [argnames] else row
        cases.append(dict(zip(keys, values, strict=True)))
    if not cases:
        raise NotRun(f"{test.__name__} has no parameters to run with")
    return cases


def _call(function: Callable[..., Any], known: Names, names: Names, cleanup: ExitStack) -> Any:
    """Call a test or a fixture, with its parameters and the fixtures that the source defines."""
    parameters = inspect.signature(function).parameters.values()
    wanted = [one.name for one in parameters if one.default is one.empty or one.name in known]
    for name in wanted:
        if name in known:
            continue
        if name == "tmp_path":
            known[name] = Path(mkdtemp())
        elif fixture := getattr(names.get(name), "__wrapped__", None):
            value = _call(fixture, known, names, cleanup)
            yields = inspect.isgeneratorfunction(fixture)
            known[name] = cleanup.enter_context(_finish(value)) if yields else value
        else:
            raise NotRun(f"{function.__name__} asks for `{name}`, which nothing provides")
    return function(**{name: known[name] for name in wanted})


@contextmanager
def _finish(steps: Iterator[Any]) -> Iterator[Any]:
    yield next(steps)
    next(steps, None)
