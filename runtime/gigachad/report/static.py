"""A page of tables and plots, with no script."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from gigachad.core.terminal import printable
from gigachad.report import page_style, source_hash
from gigachad.results.page import Block, Heading, Lines, Table


def text(value: object) -> str:
    return escape(printable(str(value)))


def static_page(title: str, blocks: Iterable[Block], figures: Sequence[str] = ()) -> str:
    """`figures` are markup, and follow the first table."""
    parts = list(map(_markup, blocks := list(blocks)))
    after = next((at + 1 for at, block in enumerate(blocks) if isinstance(block, Table)), 0)
    parts[after:after] = [f'<div class="figures">{"".join(figures)}</div>'] * bool(figures)
    style = page_style()
    policy = f"default-src 'none'; style-src {source_hash(style)}; base-uri 'none'"
    body = "\n".join(parts)
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{text(title)}</title>\n<style>{style}</style>\n</head>\n"
        f'<body>\n<main class="stack static">\n<h1>{text(title)}</h1>\n{body}\n</main>\n</body>\n'
        "</html>\n"
    )


def _markup(block: Block) -> str:
    match block:
        case Heading(words):
            return f"<h3>{text(words)}</h3>"
        case Lines(lines):
            items = "".join(f"<p>{text(line)}</p>" for line in lines)
            return items and f'<div class="card">{items}</div>'
        case Table(headers, rows):
            body = "".join(_row("td", row) for row in rows)
            return f'<div class="card wide"><table>{_row("th", headers)}{body}</table></div>'


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_cell(cell)}</{tag}>' for cell in cells)}</tr>"


def _cell(cell: object) -> str:
    """An interval goes under its figure, so that a wide table fits."""
    return re.sub(r" (\([-+\d][^()]*\))$", r" <small>\1</small>", text(cell))
