"""Trying a model's code: it must compile, have a real body, and pass its tests."""

import ast
import re
import textwrap
from contextlib import suppress

from gigachad.core.errors import Refusal
from gigachad.core.task import Task
from gigachad.core.verdict import PASS, Verdict
from gigachad.parsing.code import extract_code
from gigachad.parsing.code_task import (
    Definition,
    checked_tree,
    entry_point_of,
    given_code,
    parse,
    reads_stdin,
    visible_examples,
)
from gigachad.sandbox import Limits, Result, run_tests
from gigachad.sandbox.rules import LIVECODEBENCH, declared_in, rules_named

_PROGRAM_LIMITS = Limits(seconds=60)
_CONTEST_CLASS = "Solution"
_RUNS_PROGRAM = re.compile(r"\b(?:assert_prints|run_program)\(")


def try_code(output: str, task: Task) -> Verdict:
    """With the task's tests, they decide. Without, the examples in the task's own text do."""
    rules = declared_in(task.tests)
    is_program = not (rules and task.entry_point) and bool(_RUNS_PROGRAM.search(task.tests or ""))
    entry_point = None if is_program else _entry_point(task)
    # A check sees no tests, and must not turn down what a contest's grader would take.
    is_contest = entry_point == _CONTEST_CLASS and (task.tests is None or rules == LIVECODEBENCH)
    try:
        code = (is_contest and _bare_method(output, task)) or code_in(output, task, entry_point)
        tree = compiled(code)
        if entry_point is None and (is_program or (task.tests is None and reads_stdin(task))):
            return _verify_program(code, task)
        entry_point = entry_point or _only_choice(tree, task)
        _require_body(tree, entry_point, must_use_arguments=task.tests is None)
        given = _finished_code(task)
        if rules is None:
            code = _named_by_tests(output, task, tree) + code
    except Refusal as refusal:
        return Verdict(False, refusal.code, str(refusal))
    if is_contest and rules is None:
        given = rules_named(LIVECODEBENCH).setup + given
    examples = "\n".join(visible_examples(task.input, entry_point)) or None
    tests = examples if task.tests is None else task.tests
    return verdict_of(run_tests(code, tests, entry_point, given=given))


def verdict_of(result: Result) -> Verdict:
    return PASS if result.ok else Verdict(False, result.code, result.reason)


def _entry_point(task: Task) -> str | None:
    name = entry_point_of(task)
    if task.entry_point or task.tests is None or re.search(rf"\b(?:{name}|check)\b", task.tests):
        return name
    return None  # It was misread from the text: the tests call something else.


def _finished_code(task: Task) -> str:
    """The task's imports and helpers, without the stubs that the answer has to fill in."""
    nodes = compiled(given_code(task.input)).body
    kept = (node for node in nodes if not (isinstance(node, Definition) and _is_empty(node)))
    return "\n".join(map(ast.unparse, kept))


def _bare_method(output: str, task: Task) -> str | None:
    """LiveCodeBench also takes a plain function in place of the method that it asked for."""
    methods = re.findall(r"(?m)^ +def (\w+)\(self", given_code(task.input))
    if methods and f"class {_CONTEST_CLASS}" not in output:
        with suppress(Refusal):
            name = methods[-1]
            holder = f"class {_CONTEST_CLASS}:\n    {name} = staticmethod({name})\n"
            return f"{extract_code(output, name)}\n{holder}"
    return None


def _named_by_tests(output: str, task: Task, tree: ast.Module) -> str:
    """Definitions that only the tests use, such as a `Node` class, which extraction left out."""
    kept = {node.name for node in tree.body if isinstance(node, Definition)}
    used = set(re.findall(r"\w+", task.tests or "")) - kept
    parts = []
    for name in sorted(used.intersection(re.findall(r"(?m)^ *(?:def|class) (\w+)", output))):
        with suppress(Refusal):
            parts.append(extract_code(output, name))
    return "".join(parts)


def code_in(output: str, task: Task, entry_point: str | None) -> str:
    """The answer's code. A base model gives only a body, which continues the task's signature."""
    try:
        return extract_code(output, entry_point)
    except Refusal:
        if entry_point is not None and (tree := parse(given_code(task.input))) and tree.body:
            stub = tree.body[-1]
            if isinstance(stub, ast.FunctionDef) and stub.name == entry_point and _is_empty(stub):
                with suppress(Refusal):
                    return _completed(stub, output)
        raise


def _completed(stub: ast.FunctionDef, output: str) -> str:
    body = re.sub(r"\A\s*```\w*\n", "", output).partition("```")[0]
    first = next((line for line in body.splitlines() if line.strip()), "")
    if re.search(r"(?m)^(?:async )?(?:def|class) ", body) and not first[:1].isspace():
        raise Refusal("the answer is another definition, and not a body", "no_entry_point")
    if not first[:1].isspace():
        body = textwrap.indent(body, "    ")
    if not re.search(r"\b(?:return|yield)\b", body) and not first[:1].isspace():
        raise Refusal("the answer is not a function body", "no_code")
    stub.body = [ast.Pass()]
    signature = ast.unparse(stub).removesuffix("    pass")
    return extract_code(signature + body, stub.name)


def compiled(code: str) -> ast.Module:
    try:
        return checked_tree(code)
    except SyntaxError as error:
        place = f" on line {error.lineno}" if error.lineno else ""
        raise Refusal(f"the code does not compile: {error.msg}{place}", "syntax_error") from None


def _verify_program(code: str, task: Task) -> Verdict:
    if task.tests is not None:
        limits = None if declared_in(task.tests) else _PROGRAM_LIMITS
        return verdict_of(run_tests(code, task.tests, None, limits=limits))
    if not re.search(r"\b(?:input|stdin)\b|\b(?:open|read)\(0", code):
        return Verdict(False, "stub", "the program never reads standard input")
    if not re.search(r"\b(?:print|stdout)\b|\b(?:open|write)\(1", code):
        return Verdict(False, "stub", "the program never prints its answer")
    return PASS


def _only_choice(tree: ast.Module, task: Task) -> str:
    """Where the task names nothing: what its tests call, or else the last definition."""
    names = [node.name for node in tree.body if isinstance(node, Definition)]
    if not names:
        raise Refusal("the answer defines no function", "no_entry_point")
    words = set(re.findall(r"\w+", task.tests or ""))
    return ([name for name in names if name in words] or names)[-1]


def _require_body(tree: ast.Module, entry_point: str, *, must_use_arguments: bool) -> None:
    found = [one for one in tree.body if isinstance(one, Definition) and one.name == entry_point]
    if not found:
        # It may be assigned, or defined under an `if`. Running the code settles that.
        targets = (node for node in ast.walk(tree) if isinstance(node, Definition | ast.Name))
        if not any(_binds(node) == entry_point for node in targets):
            raise Refusal(f"the code does not define `{entry_point}`", "no_entry_point")
        return
    definition = found[-1]
    if _is_empty(definition):
        raise Refusal(f"`{entry_point}` has no real body: write the code that does the job", "stub")
    if must_use_arguments and not isinstance(definition, ast.ClassDef):
        parameters = {one.arg for one in ast.walk(definition.args) if isinstance(one, ast.arg)}
        used = {one.id for one in ast.walk(definition) if isinstance(one, ast.Name)}
        if parameters and parameters.isdisjoint(used):
            raise Refusal(f"`{entry_point}` never uses its arguments", "stub")


def _binds(node: Definition | ast.Name) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    return node.name


def _is_empty(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(body=body) | ast.AsyncFunctionDef(body=body):
            return all(map(_is_empty, body))
        case ast.ClassDef(body=body, bases=[]):
            return all(map(_is_empty, body))
        case ast.Pass() | ast.Import() | ast.ImportFrom() | ast.Raise():
            return True
        case ast.Expr(value=ast.Constant()) | ast.Return(value=ast.Name(id="NotImplemented")):
            return True
        case ast.Return(value=value):
            return value is None or (isinstance(value, ast.Constant) and value.value in (None, ...))
    return False
