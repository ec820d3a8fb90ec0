"""The Python code in a model's answer."""

import ast
import re
import warnings
from itertools import groupby, pairwise

from gigachad.core.errors import Refusal
from gigachad.parsing.analysis import Statement, analyse, is_stub, stops_early
from gigachad.parsing.needed import needed_statements
from gigachad.parsing.statements import Block, split_blocks
from gigachad.parsing.think import drop_think

MAX_CODE_CHARS = 1_000_000

_CODE = re.compile(
    r"(?:def|class|async|import|return|yield|assert|raise|print)\b|from [\w.]++ import|@\w"
    r"|(?:for|while|if|elif|else|with|try|except)\b.*:|[\w.]++[(\[]|[\w.,\[\] ]++[-+*/]?="
)
_STRAYED_FROM_BODY = re.compile(r"(?:return|yield|else|elif|break|continue)\b|.*+\n[ \t]")
# How an answer introduces code that it does not stand by. Narrow, since a mistake here could
# pick a right draft over a wrong final version.
_DISOWNED = re.compile(
    r"(?i)\b(?:(?:wrong|incorrect|buggy|bad|broken|faulty) "
    r"(?:way|version|code|solution|approach|implementation|example|attempt)"
    r"|common (?:mistake|error|pitfall)|(?:do not|don['’]t|never) (?:do|write) (?:this|it like)"
    r"|(?:this|the following) (?:\w++ )?(?:is|would be) (?:wrong|incorrect))\b"
    r"|\A\W*+(?:wrong|incorrect|bad|buggy)\W*+\Z"
)
_MENDED = re.compile(r"(?i)\b(?:fix|correct|instead|better|right|avoid|handl|without|improv|so\b)")
_READS_INPUT = re.compile(r"\b(?:input\(|stdin\b)")


def extract_code(text: str, entry_point: str | None = None) -> str:
    """The code that defines `entry_point`, with all that it needs and without demonstrations.

    With no entry point the code is a whole program, and every statement is kept. Raises `Refusal`
    where the code is missing, unfinished or invalid.
    """
    if len(text) > MAX_CODE_CHARS:
        cause = f"{len(text):,} characters is past the limit of {MAX_CODE_CHARS:,} for code"
        raise Refusal(cause, "too_large")
    text = drop_think(text.removeprefix("\ufeff")).replace("\r\n", "\n").replace("\r", "\n")
    blocks = split_blocks(text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        statements = [
            analyse(piece, index) for index, block in enumerate(blocks) for piece in block.pieces
        ]
    statements = _stood_by(statements, blocks, text.split("\n"))
    kept = _function(statements, entry_point) if entry_point else _program(statements, blocks)
    defined = set().union(*(statement.binds for statement in statements))
    for statement in kept:
        if statement.error:
            raise statement.error
        if stops_early(statement, defined):
            raise Refusal("the code stops before its last statement is finished", "truncated")
    return _join(kept, statements)


def _stood_by(
    statements: list[Statement], blocks: list[Block], lines: list[str]
) -> list[Statement]:
    """Without the code that the answer shows as wrong, where it has another version of it."""
    disowned = {each for each in statements if _is_disowned(each, blocks[each.block], lines)}
    owned = [each for each in statements if each not in disowned and not is_stub(each)]
    defined = {name for each in owned if each.is_definition for name in each.binds}
    is_program = any(_READS_INPUT.search(each.piece.source) for each in owned)
    dropped = {
        each
        for each in disowned
        if each.binds & defined or (is_program and not (each.is_import or each.is_definition))
    }
    return [each for each in statements if each not in dropped]


def _is_disowned(statement: Statement, block: Block, lines: list[str]) -> bool:
    """Whether the comment on a definition, or the sentence before its fence, calls it wrong."""
    remarks = (
        [statement.piece.lead.rpartition("\n\n")[2].strip()] if statement.is_definition else []
    )
    if block.fenced:
        first = block.pieces[0]
        fence = first.line - 1 - first.lead.count("\n")
        above = "\n".join(lines[max(fence - 3, 0) : max(fence, 0)]).strip()
        # Without a colon, it may as well be about the code before it.
        if (line := above.rpartition("\n")[2][-300:]).rstrip("*").endswith(":"):
            remarks.append(re.split(r"[.!?] ", line)[-1])
    return any(_DISOWNED.search(one) and not _MENDED.search(one) for one in remarks)


def _function(statements: list[Statement], name: str) -> list[Statement]:
    entry = _entry(statements, name)
    kept = needed_statements(statements, entry, name)
    definitions = {statement for statement in kept if statement.is_definition}
    for above, below in pairwise(statements):
        # Dropping a line that lost its indentation would leave a different function.
        broken = below.error and below.block == above.block and above in definitions
        if broken and _STRAYED_FROM_BODY.match(below.piece.source) and not _stands_alone(below):
            kept.append(below)
    return kept


def _stands_alone(statement: Statement) -> bool:
    """Whether a broken statement is a definition or a demonstration of its own."""
    source = statement.piece.source
    return (
        bool(statement.binds)
        or source.startswith(("if __name__", "print(", "assert "))
        or (statement.piece.ends_text and not re.search(r"\b(?:return|yield)\b", source))
    )


def _entry(statements: list[Statement], name: str) -> Statement:
    """The last real definition, which is the one that Python itself would keep."""
    binders = [each for each in statements if name in each.binds and not each.is_import]
    heading = re.compile(rf"(?m)^(?:async def|def|class) {re.escape(name)}\b")
    versions = [each for each in binders if heading.search(each.piece.source)]
    # A model that loops is cut off while writing the same function again.
    is_cut = len(versions) > 1 and versions[-1].piece.ends_text
    if is_cut and versions[-2].piece.source.startswith(versions[-1].piece.source):
        versions.pop()
    versions = [each for each in versions if not is_stub(each)] or versions
    if versions:
        return versions[-1]
    for binder in binders:
        if isinstance(binder.node, ast.Assign | ast.AnnAssign | ast.If | ast.Try):
            return binder
    for statement in statements:
        source = statement.piece.source
        is_cut = statement.piece.ends_text and source.startswith("def ")
        if statement.error and (is_cut or re.search(rf"\bdef {re.escape(name)}\b", source)):
            raise statement.error
    raise Refusal(f"the answer does not define {name!r}", "no_code")


def _program(statements: list[Statement], blocks: list[Block]) -> list[Statement]:
    parts: dict[str, list[Statement]] = {}
    for index, group in groupby(statements, lambda statement: statement.block):
        part = [each for each in group if blocks[index].fenced or _is_code(each) or each.node]
        is_session = bool(part) and part[0].piece.source.startswith(">>>")
        if any(map(_is_code, part)) and not is_session:
            parts.setdefault("\n".join(each.piece.source for each in part), part)
    for wanted in ("fenced", "labelled"):
        parts = {
            source: part
            for source, part in parts.items()
            if getattr(blocks[part[0].block], wanted)
            or (part[0].block == 0 and (part[0].is_import or part[0].is_definition))
        } or parts
    if not parts:
        raise Refusal("the answer holds no Python code", "no_code")
    # Two parts that both read the input are two versions of the program.
    for superseded in [source for source in parts if _READS_INPUT.search(source)][:-1]:
        if not all(each.is_import or each.is_definition for each in parts[superseded]):
            del parts[superseded]
    return [statement for part in parts.values() for statement in part]


def _is_code(statement: Statement) -> bool:
    """Sample output such as `42` and stray words can be valid Python too."""
    if statement.node is None:
        return bool(_CODE.match(statement.piece.source))
    return not isinstance(statement.node, ast.Expr) or isinstance(statement.node.value, ast.Call)


def _join(kept: list[Statement], statements: list[Statement]) -> str:
    """Neighbours keep the lines between them. Others keep the comment right above them."""
    neighbours = {pair for pair in pairwise(statements) if pair[0].block == pair[1].block}
    source = kept[0].piece.lead.lstrip() + kept[0].piece.source + "\n"
    for above, below in pairwise(kept):
        lead = below.piece.lead
        if (above, below) not in neighbours:
            lead = "\n" + lead.rpartition("\n\n")[2].lstrip()
        source += lead + below.piece.source + "\n"
    return source
