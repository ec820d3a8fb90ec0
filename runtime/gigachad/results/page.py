"""Headings, lines and tables, set as terminal text or as Markdown. Their text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby
from typing import NamedTuple

from gigachad.core.terminal import printable

# An underscore inside a word is plain already, and escaping it would spoil searching.
_MARKUP = re.compile(r"[\\`*\[\]<|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


class Heading(NamedTuple):
    text: str


class Lines(NamedTuple):
    lines: Sequence[str]
    """Those indented by two spaces are quoted by the line above them."""


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


Block = Heading | Lines | Table


def as_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"{_one_line(text)}\n")
            case Lines(lines) if lines:
                parts.append("\n".join(map(_one_line, lines)) + "\n\n")
            case Table(_, rows) if rows:
                parts.append(_tabulate(block, markdown=False) + "\n\n")
    return "".join(parts).rstrip("\n")


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"### {_escaped(text)}")
            case Lines(lines) if lines:
                parts.append("\n".join(_items(lines)))
            case Table(_, rows) if rows:
                parts.append(_tabulate(block, markdown=True))
    return "\n\n".join(parts) + "\n"


def folded(title: str, blocks: Iterable[Block]) -> str:
    """Markdown that opens on a click."""
    return f"\n<details><summary>{escape(title)}</summary>\n\n{as_markdown(blocks)}\n</details>\n"


def _items(lines: Sequence[str]) -> Iterator[str]:
    """Quoted lines are fenced: in a list, both signs of a diff would turn into bullets."""
    for is_quoted, group in groupby(lines, lambda line: line.startswith("  ")):
        if is_quoted:
            quoted = list(map(_one_line, group))
            ticks = re.findall("`+", " ".join(quoted))
            fence = "`" * max([3, *(len(run) + 1 for run in ticks)])
            yield from (f"  {fence}diff", *quoted, f"  {fence}")
        else:
            yield from (f"- {_escaped(line)}" for line in group)


def _one_line(value: object) -> str:
    return re.sub("[\n\t\u2028\u2029]", " ", printable(str(value)))


def _escaped(value: object) -> str:
    # The zero-width space keeps a pull request from notifying whoever a model names.
    return re.sub(r"(?<!\w)@", "@&#8203;", _MARKUP.sub(r"\\\g<0>", _one_line(value)))


def _tabulate(table: Table, *, markdown: bool) -> str:
    from tabulate import tabulate

    clean = _escaped if markdown else _one_line
    headers = list(map(clean, table.headers))
    rows = [list(map(clean, row)) for row in table.rows]
    if markdown:  # Unpadded: one long cell would otherwise widen every row.
        return "\n".join(
            f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows)
        )
    return tabulate(rows, headers, disable_numparse=True)
