"""Which statements a function needs, and which only show it off."""

import ast
from collections import defaultdict
from itertools import takewhile

from gigachad.parsing.analysis import BUILT_IN, Statement

_SHOWING = {"print", "input", "__name__", "exit"}


def needed_statements(statements: list[Statement], entry: Statement, name: str) -> list[Statement]:
    """`entry` and all that it depends on, in an order that runs."""
    at = statements.index(entry)
    earlier, later = statements[:at], statements[at + 1 :]
    binders = defaultdict(list)
    for each in statements:
        if each.is_definition or "__name__" not in each.uses:
            for bound in each.binds:
                binders[bound].append(each)
    before_demo = takewhile(lambda each: not _is_demo(each, name), later)
    set_up = _SetUp([*earlier, *before_demo], entry, name)

    preamble = [each for each in earlier if _is_preamble(each, entry, name)]
    kept, seen = set(), {name}
    pending = [entry, *preamble, *set_up.take(name)]
    while pending:
        if (statement := pending.pop()) in kept:
            continue
        kept.add(statement)
        if name in statement.uses and not statement.is_definition:
            # `plain = f` saves the version above it, for a later one to build on.
            above = (each for each in binders[name] if each.piece.line < statement.piece.line)
            pending += [each for each in above if each.is_definition][-1:]
        for used in statement.uses - seen:
            seen.add(used)
            pending += _sources(used, binders[used], entry) + set_up.take(used)
        for module in statement.binds if statement.is_import else ():
            pending += set_up.take(module)
    # "You will also need this import" tends to come after the code that needs it.
    imports = [each for each in later if each in kept and each.is_import]
    hoisted = [each for each in imports if each.block != entry.block]
    kept.difference_update(hoisted)
    return hoisted + [each for each in statements if each in kept]


class _SetUp:
    """The statements that prepare an object without defining it, by the object's name."""

    def __init__(self, statements: list[Statement], entry: Statement, name: str) -> None:
        self.changers: dict[str, list[Statement]] = defaultdict(list)
        self.functions: dict[str, set[str]] = defaultdict(set)
        for each in statements:
            if each.is_definition and name not in each.uses | each.binds:
                for changed in (each.changes() & each.uses) | _declared_global(each):
                    self.functions[changed] |= each.binds
            elif each.block == entry.block and not (each.is_definition or _is_demo(each, name)):
                for changed in each.changes() | (each.binds & each.uses):
                    self.changers[changed].append(each)

    def take(self, name: str) -> list[Statement]:
        """Those that alter it, or call a function that does, such as `fill_table()`."""
        names = {name} | self.functions.pop(name, set())
        return [statement for each in names for statement in self.changers.pop(each, ())]


def _sources(name: str, binders: list[Statement], entry: Statement) -> list[Statement]:
    """The statements that give `name` the value that the function's writer had in mind."""
    line = entry.piece.line
    nearby = [each for each in binders if each.block == entry.block]
    if definitions := [each for each in nearby or binders if each.is_definition]:
        return definitions[-1:]
    if above := [each for each in nearby or binders if each.piece.line < line]:
        return [each for each in above if each.block == above[-1].block]
    # Later on, only the first binding can be a constant, and `list = [1, 2]` is a demo's.
    return [
        each
        for each in (nearby or binders)[:1]
        if name not in BUILT_IN or each.is_import or each.error
    ]


def _is_demo(statement: Statement, name: str) -> bool:
    if statement.is_definition or statement.is_import:
        return False
    calls_entry = any(
        isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name
        for node in statement.nodes()
    )
    return calls_entry or isinstance(statement.node, ast.Assert) or bool(statement.uses & _SHOWING)


def _is_preamble(statement: Statement, entry: Statement, name: str) -> bool:
    """Imports, definitions and constants above the function, which its callers may rely on."""
    node = statement.node
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        return statement.block == entry.block or bool(entry.uses - BUILT_IN)
    if statement.block != entry.block or name in statement.uses | statement.binds:
        return False
    is_constant = isinstance(node, ast.Assign | ast.AnnAssign) and all(
        map(str.isupper, statement.binds)
    )
    return (
        statement.is_import
        or statement.is_definition
        or (is_constant and not _is_demo(statement, name))
    )


def _declared_global(statement: Statement) -> set[str]:
    return {
        name for node in statement.nodes() if isinstance(node, ast.Global) for name in node.names
    }
