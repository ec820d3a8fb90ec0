"""What a code task's own text says: its code, the name it asks for, and its examples."""

import ast
import builtins
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator
from functools import lru_cache
from keyword import iskeyword

from gigachad.core.task import Task

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
MAX_SOURCE = 200_000
# Warning filters are global to the process.
_COMPILING = threading.Lock()
_FENCE = re.compile(r"(?ms)^ *```[\w ]*\n(.*?)(?:^ *```|\Z)")
_CODE_LINE = re.compile(
    r"(?:async +)?def \w+ *\(|class \w+ *[:(]|(?:from [\w.]+ )?import [\w*(]|@\w"
)
_CONTINUES = re.compile(r"[\s#)\]}]|$")
_ASSIGNS = re.compile(r"[A-Za-z_]\w* = ")
_STDIN = re.compile(r"(?i)\b(?:standard input|stdin)\b")
_NAME = r"([A-Za-z_]\w*)"
_NAMED = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?i)\b(?:function|class|method)[ ,]+(?:called |named )?[`'\"]{_NAME}[`'\"(]",
        rf"(?i)\b(?:function|class|method) (?:called|named) {_NAME}",
        rf"(?i)\b(?:function|implement|write|define|create|tests? for|def):? +`?{_NAME}\(",
    )
)
_CALL = re.compile(rf"(?<![\w.]){_NAME}\((?!s\))")
_SNAKE = re.compile(r"(?i)\b(?:function|implement|write|define) `?([a-z][a-z0-9]*_\w+)")


def parse(source: str) -> ast.Module | None:
    """The tree of source that compiles. Nothing is run."""
    try:
        return checked_tree(source)
    except SyntaxError:
        return None


def checked_tree(source: str) -> ast.Module:
    """Raises SyntaxError, also for faults that only compiling finds, such as a stray `return`."""
    if len(source) > MAX_SOURCE:
        raise SyntaxError(f"the code is over {MAX_SOURCE:,} characters")
    try:
        with _COMPILING, warnings.catch_warnings(action="ignore"):
            compile(source, "<answer>", "exec", dont_inherit=True)
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "the code is nested too deeply") from None


@lru_cache(maxsize=256)
def given_code(text: str) -> str:
    """The Python in a task's text: its imports, constants and definitions, without examples."""
    text = text[:MAX_SOURCE]
    whole = [textwrap.dedent(block) for block in _FENCE.findall(text) or [text]]
    blocks = [part for one in whole for part in ([one] if parse(one) else _code_runs(one))]
    nodes = [node for block in blocks if (tree := parse(block)) for node in tree.body]
    known = set(dir(builtins))
    kept = []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            known |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            # A constant stays. `root = Node(1)` is an example of code that is not written yet.
            if not _free_names(node) <= known:
                continue
            known |= {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
        elif not isinstance(node, Definition):
            continue
        kept.append(node)
    if all(isinstance(node, ast.Assign | ast.AnnAssign) for node in kept):
        return ""
    return "".join(f"{ast.unparse(node)}\n" for node in kept)


def _code_runs(text: str) -> Iterator[str]:
    """Stretches of code among prose. The first may start within a line, after `Test this: `."""
    run: list[str] = []
    quotes = 0
    for line in text.splitlines():
        continues = run and (quotes % 2 or _CONTINUES.match(line))
        if continues or _CODE_LINE.match(line) or _ASSIGNS.match(line):
            run.append(line)
            quotes += line.count('"""') + line.count("'''")
            continue
        yield from _compilable(run)
        inline = re.search(r"\bdef \w+\([^`]*", line)
        run, quotes = [inline[0]] if inline else [], 0
    yield from _compilable(run)


def _compilable(run: list[str]) -> Iterator[str]:
    source = "\n".join(run)
    # A bare signature has no body yet.
    for attempt in (source, f"{source}\n    ...", f"{source}\n        ..."):
        if run and parse(attempt):
            yield attempt
            return


def entry_point_of(task: Task) -> str | None:
    """The row's own, or the one that its text asks for. The tests are never consulted."""
    if task.entry_point:
        return task.entry_point
    tree = parse(given_code(task.input))
    if tree and (defined := [node for node in tree.body if isinstance(node, Definition)]):
        prose = (
            _FENCE.sub("", task.input) if "```" in task.input else task.input.partition("def ")[0]
        )
        asked = [node for node in defined if re.search(rf"\b{node.name}[`(]|`{node.name}", prose)]
        return (asked if len(asked) == 1 else defined)[-1].name
    if reads_stdin(task):
        return None
    for pattern in _NAMED:
        if (found := pattern.search(task.input)) and not iskeyword(found[1]):
            return found[1]
    examples = "\n".join(re.findall(r"(?m)^[ \t]*(?:assert|>>>) .*", task.input))
    names = [
        *_CALL.findall(examples.replace(" (", "(")),
        *_SNAKE.findall(task.input),
        *_CALL.findall(task.input),
    ]
    fits = (name for name in names if not hasattr(builtins, name) and not iskeyword(name))
    return next((name for name in fits if name != "O"), None)


def reads_stdin(task: Task) -> bool:
    return not task.entry_point and bool(_STDIN.search(task.input))


def visible_examples(text: str, entry_point: str) -> list[str]:
    """As asserts: the `>>>` and `assert` lines that can be read in only one way."""
    lines = [line.strip().strip("`") for line in text[:MAX_SOURCE].splitlines()]
    shows_results = not re.search(r"(?i)\bprints?\b", text)
    found = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("assert "):
            claim = line.removeprefix("assert ")
        elif line.startswith(">>>") and shows_results:
            claim = _doctest_claim(line.removeprefix(">>>").strip(), following)
        else:
            continue
        tree = parse(f"assert {claim}")
        if tree and len(tree.body) == 1 and _is_about(tree, entry_point):
            found.append(ast.unparse(tree))
    return found


def _doctest_claim(call: str, shown: str) -> str:
    expression = _expression(call)
    wanted = _expression(shown.removesuffix('"""').removesuffix("'''"))
    if expression is None:
        return ""
    if wanted is None or not _is_literal(wanted):
        return call if isinstance(expression, ast.Compare) else ""
    left, value = ast.unparse(expression), ast.literal_eval(wanted)
    if isinstance(value, float):
        return f"abs(({left}) - {value!r}) <= {1e-6 * max(1, abs(value)):.0e}"
    return f"({left}) == ({ast.unparse(wanted)})"


def _expression(source: str) -> ast.expr | None:
    match parse(source):
        case ast.Module(body=[ast.Expr(value=value)]):
            return value
    return None


def _is_literal(node: ast.expr) -> bool:
    try:
        return ast.literal_eval(node) is not ...
    except (ValueError, TypeError):
        return False


def _free_names(tree: ast.AST) -> set[str]:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return {node.id for node in names} - bound


def _is_about(tree: ast.Module, entry_point: str) -> bool:
    """It uses the entry point, and no name whose value the task leaves open."""
    free = _free_names(tree)
    return entry_point in free and all(hasattr(builtins, name) for name in free - {entry_point})
