"""Splitting an answer into top-level Python statements, past its prose and fences.

Statements are cut out one by one, so that a broken demonstration does not spoil a sound function.
"""

import keyword
import re
from dataclasses import dataclass, field

from gigachad.core.errors import Refusal
from gigachad.parsing.syntax import END_TOKEN

MAX_STATEMENTS = 20_000

_PYTHON = ("python", "python3", "py", "py3")
_END = rf"{END_TOKEN}|<\|\w++\|>|\[/PYTHON\]|</code>"
_FENCE = r"(?:```++|~~~++)[ \t]*+(?P<label>[\w+-]*+)"
_KEYWORD = rf"(?:{'|'.join(keyword.kwlist)})\b"
_COMMENTS = re.compile(r"(?:[ \t]*+(?:#(?:(?!<\||```).)*+)?\n)*+")
_LINE = re.compile(
    rf"""(?x)(?P<indent>[ \t]*+)(?:
      (?P<end> {_END} )
    | (?P<fence> {_FENCE} (?:[ \t]++(?=def[ ])|[^\n]*+) )
    | (?P<prose> [-*+>|] | \d++[.)]?[ ]++\w | `(?!``) | \# | </?\w++> | \[[A-Z]++\]$
        | [^\x00-\x7f](?!\w*+[ ]?=)
        | [A-Z]\w*+(?:[ ]\w++)*+ (?: [.!?:]*+ [ ]*+ $ | :[ ](?![^\n=]*+=) )
        | (?!{_KEYWORD}|match[ ]|type[ ]|print[ ])\w++(?:['’]\w++)?[,.!:]?[ ]++
          (?! (?:if|in|is|and|or|not)\b[^\n]*[\])]$ | [\w\[\], |.*]*+= ) [\w`"'] )
    )?""",
    re.MULTILINE,
)
_IN_PROSE = re.compile(rf"(?m)(?={_END}|{_FENCE}[ \t]*+$)|\n|\Z")
_TOKEN = re.compile(
    rf"""(?x)
      (?P<stop> {_END} | ``` )
    | \"\"\"(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:\"\"\")? | '''(?:[^'\\]++|\\[\s\S]|'(?!''))*+(?:''')?
    | "(?:[^"\\\n]++|\\[\s\S])*+"? | '(?:[^'\\\n]++|\\[\s\S])*+'?
    | \#(?:(?!<\||```$).)*+ | \\\n
    | (?P<open>[(\[{{]) | (?P<close>[)\]}}]) | (?P<newline>\n)
    """,
    re.MULTILINE,
)
_NEXT_LINE = re.compile(
    r"(?:[ \t]*+(?:#.*+)?\n)*+(?P<indent>[ \t]*+)(?P<clause>(?:else|elif|except|finally)\b)?"
    r"(?P<last>#.*+\Z|\Z|```|~~~)?"
)
_NOTHING_MORE = re.compile(r"(?:\s++|#(?:(?!<\||```).)*+)*+\Z")
_CLOSING_FENCE = re.compile(r"(?m)^[ \t]*+(?:```|~~~).*+|\Z")


@dataclass(slots=True)
class Piece:
    """One top-level statement as written, which may not be valid."""

    source: str
    lead: str
    """The blank lines and comments before it."""
    line: int
    ends_text: bool
    """Whether the text stops here, with nothing to show that the writer had finished."""


@dataclass(slots=True)
class Block:
    fenced: bool = False
    labelled: bool = False
    pieces: list[Piece] = field(default_factory=list)


def split_blocks(text: str) -> list[Block]:
    blocks, position, count = [Block()], 0, 0
    line, counted = 1, 0
    follows_code = False
    while position < len(text):
        block = blocks[-1]
        lead_start, position = position, _match(_COMMENTS, text, position).end()
        found = _match(_LINE, text, position)
        kind = found.lastgroup
        if kind == "end":
            if any(each.pieces for each in blocks) and found["end"].startswith("<"):
                break
            position = found.end()
        elif kind == "fence":
            label, position = found["label"].lower(), found.end()
            # With no opening fence, one right after code closes a fence that the prompt opened.
            closes = not label and (block.fenced or follows_code)
            block.fenced |= closes
            if label and label not in _PYTHON:
                position, closes = _search(_CLOSING_FENCE, text, position).end(), True
            blocks.append(Block(fenced=not closes, labelled=label in _PYTHON))
        elif kind == "prose" and (not block.fenced or text[found.start(kind)] == "#"):
            position = _search(_IN_PROSE, text, found.start(kind) + 1).end()
        elif found.end("indent") == len(text):
            break
        else:
            if (count := count + 1) > MAX_STATEMENTS:
                cause = f"the code has over {MAX_STATEMENTS:,} top-level statements"
                raise Refusal(cause, "too_large")
            line, counted = line + text.count("\n", counted, position), position
            indent, start = found["indent"], position
            position = _statement_end(text, found.end("indent"), len(indent))
            source, lead = _dedent(text[start:position], indent), text[lead_start:start]
            ends_text = bool(_NOTHING_MORE.match(text, position))
            block.pieces.append(Piece(source.rstrip(), _dedent(lead, indent), line, ends_text))
            follows_code = True
            continue
        follows_code = False
    return [block for block in blocks if block.pieces]


def _statement_end(text: str, start: int, indent: int) -> int:
    depth, position = 0, start
    decorating = text.startswith("@", start)
    while token := _TOKEN.search(text, position):
        kind, position = token.lastgroup, token.end()
        if kind == "stop":
            return max(token.start(), start + 1)
        depth += (kind == "open") - (kind == "close")
        if kind == "newline" and depth <= 0:
            following = _match(_NEXT_LINE, text, position)
            continues = len(following["indent"]) > indent or following["clause"] or decorating
            if following["last"] is not None or not continues:
                return position
            position = following.end("indent")
            decorating = decorating and text.startswith("@", position)
    return len(text)


def _dedent(source: str, indent: str) -> str:
    return ("\n" + source).replace("\n" + indent, "\n")[1:]


def _match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    found = pattern.match(text, position)
    assert found, "the pattern matches the empty string"
    return found


def _search(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    found = pattern.search(text, position)
    assert found, "the pattern matches at the end"
    return found
