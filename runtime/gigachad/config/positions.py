"""Finding the line of a key in TOML, whose parser keeps no positions."""

import re

_KEY = re.compile(r"""\s*(\[)?\[?((?:[\w\s.-]|"[^"]*"|'[^']*')+)[\]=]""")
_LONG_TEXT = re.compile(r"(\"{3}|'{3}).*?\1", re.DOTALL)


def _line_breaks(text: re.Match[str]) -> str:
    return "\n" * text[0].count("\n")


def line_of(keys: tuple[str, ...], text: str) -> int:
    """The first line that spells out the most of this path, with the table that it stands in."""
    best, found = 0, 1
    table: list[str] = []
    for number, line in enumerate(_LONG_TEXT.sub(_line_breaks, text).split("\n"), 1):
        if not (match := _KEY.match(line)):
            continue
        path = [name.strip().strip("\"'") for name in match[2].split(".")]
        table, path = (path, path) if match[1] else (table, table + path)
        depth = next(n for n in range(len(keys), -1, -1) if tuple(path[:n]) == keys[:n])
        if depth > best:
            best, found = depth, number
    return found
