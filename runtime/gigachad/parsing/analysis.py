"""What one top-level statement defines, uses and changes, and whether it looks finished."""

import ast
import builtins
import re
import symtable
from collections.abc import Iterator
from dataclasses import dataclass, field

from gigachad.core.errors import Refusal
from gigachad.parsing.statements import Piece

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
BUILT_IN = frozenset(vars(builtins))

_HEADING = re.compile(r"(?m)^(?:(?:async )?def|class) (\w++)|\A(\w++) *+(?::[^=\n]*+)?=")
_LAST_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+\Z")


@dataclass(eq=False, slots=True)
class Statement:
    piece: Piece
    block: int
    node: ast.stmt | None = None
    error: Refusal | None = None
    binds: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    """The global names that it reads, now or when its functions run."""

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, DEFINITIONS)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def nodes(self) -> Iterator[ast.AST]:
        return ast.walk(self.node) if self.node else iter(())

    def changes(self) -> set[str]:
        """The names whose objects it may alter: `table[0] = 1`, `table.append(1)`, `fill()`."""
        altered = set()
        for node in self.nodes():
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                altered.add(_root(node.value.func))
            elif isinstance(node, ast.Attribute | ast.Subscript):
                if not isinstance(node.ctx, ast.Load):
                    altered.add(_root(node))
            elif isinstance(node, ast.AugAssign):
                altered.add(_root(node.target))
        return altered - BUILT_IN


def analyse(piece: Piece, block: int) -> Statement:
    statement = Statement(piece, block)
    try:
        tree = ast.parse(piece.source)
        compile(tree, "<answer>", "exec", dont_inherit=True)
        table = symtable.symtable(piece.source, "<answer>", "exec")
    except SyntaxError as error:
        line = piece.line + (error.lineno or 1) - 1
        if piece.ends_text and _is_unfinished(piece.source, error):
            statement.error = Refusal(f"the code stops short: {error.msg}", "truncated")
        else:
            statement.error = Refusal(f"line {line}: {error.msg}", "syntax_error")
    except ValueError as error:
        statement.error = Refusal(f"line {piece.line}: {error}", "syntax_error")
    except (RecursionError, MemoryError):
        statement.error = Refusal(f"line {piece.line}: the code nests too deeply", "too_deep")
    else:
        statement.node = tree.body[0] if tree.body else None
        statement.uses = set(_globals(table))
        statement.binds = {name.get_name() for name in table.get_symbols() if name.is_local()}
    if statement.error and (heading := _HEADING.search(piece.source)):
        statement.binds = {heading[1] or heading[2]}
    return statement


def stops_early(statement: Statement, defined: set[str]) -> bool:
    """Whether a valid statement at the very end of the text reads as cut off."""
    if not statement.piece.ends_text or statement.node is None:
        return False
    if last := _LAST_NAME.search(statement.piece.source[-200:]):
        names = defined | set(re.findall(r"\w+", statement.piece.source[: -len(last[0])]))
        unknown = last[0] in statement.uses and last[0] not in names | BUILT_IN
        if unknown and any(name.startswith(last[0]) for name in [*names, "return"]):
            return True
    function = (
        statement.node.body[-1] if isinstance(statement.node, ast.ClassDef) else statement.node
    )
    if not isinstance(function, FUNCTIONS):
        return False
    nodes = list(ast.walk(function))
    final = max(
        (node for node in nodes if isinstance(node, ast.stmt)), key=lambda node: node.lineno
    )
    if isinstance(final, ast.Expr) and isinstance(final.value, ast.Name | ast.Attribute):
        return True
    if function.body == [final] and ast.get_docstring(function) is not None:
        return True
    if isinstance(final, ast.Assign | ast.AugAssign):
        # A local that is set last, in a function that has had no effect so far, was not the end.
        target = final.targets[0] if isinstance(final, ast.Assign) else final.target
        is_local = isinstance(target, ast.Name) and not any(
            isinstance(node, ast.Global) for node in nodes
        )
        return is_local and (final is function.body[-1] or not any(map(_has_effect, nodes)))
    return _only_fills_locals(nodes)


def _only_fills_locals(nodes: list[ast.AST]) -> bool:
    """Whether a function fills new collections, and stops before anything is done with them."""
    new = {
        getattr(node.targets[0], "id", None)
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.List | ast.Dict | ast.Set)
    }

    def fills(node: ast.AST) -> bool:
        match node:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
                return name in new
        return False

    effects = [node for node in nodes if _has_effect(node) or isinstance(node, ast.Global)]
    return bool(effects) and all(map(fills, effects))


def is_stub(statement: Statement) -> bool:
    return isinstance(statement.node, FUNCTIONS) and all(
        isinstance(line, ast.Pass)
        or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        for line in statement.node.body
    )


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.Expr):
        return not isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Return | ast.Raise | ast.Assert)


def _is_unfinished(source: str, error: SyntaxError) -> bool:
    open_ended = "never closed" in error.msg or "triple-quoted" in error.msg
    on_last_line = (error.lineno or 0) > source.count("\n")
    reaches_end = (error.end_offset or 0) > len(source.rpartition("\n")[2].rstrip())
    wants_more = reaches_end or error.msg.startswith(("unterminated", "expected"))
    return open_ended or (on_last_line and wants_more and "outside" not in error.msg)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _globals(module: symtable.SymbolTable) -> Iterator[str]:
    tables = [module]
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_global() and (symbol.is_referenced() or symbol.is_declared_global()):
                yield symbol.get_name()
