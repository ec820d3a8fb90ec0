"""A template's slots, which a row's columns fill."""

import json
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from string import ascii_uppercase
from typing import Any

from gigachad.core.errors import GigachadError

OWN_SLOTS = ("input", "entry_point")
_NAME = r"[^\W\d][\w.-]*+"
_SLOT = re.compile(
    r"\{(?P<own>input|entry_point)\}"
    rf"|\\(?P<literal>\{{{_NAME}\}})"
    rf"|\{{(?P<column>{_NAME})\}}"
    rf"|\{{\{{(?!(?:input|entry_point)\}}) ?(?P<doubled>{_NAME}) ?\}}\}}"
    r"|\{(?P<phrase>\w[\w .-]*+)\}"  # A slot where it names a column, and otherwise prose.
)


@lru_cache(maxsize=4096)
def squash(name: str) -> str:
    """`Entry Point`, `entry-point` and `entryPoint` are one name."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(maxsize=256)
def slots_of(template: str) -> tuple[str, ...]:
    found = (slot for slot in _SLOT.finditer(template) if not slot["literal"])
    return tuple(dict.fromkeys(slot[str(slot.lastgroup)] for slot in found))


def column_for(slot: str, columns: Mapping[str, Any]) -> str | None:
    if slot in columns:
        return slot
    return next((name for name in columns if squash(name) == squash(slot)), None)


def fill(template: str, columns: Mapping[str, Any]) -> str:
    """In one pass, so that braces in a cell stay as they are."""

    def value(slot: re.Match[str]) -> str:
        name = slot[str(slot.lastgroup)]
        if slot["literal"]:
            return name
        if (column := column_for(name, columns)) is not None:
            return shown(column, columns[column])
        if slot["phrase"]:
            return slot[0]
        others = ", ".join(repr(one) for one in columns if columns[one] or one not in OWN_SLOTS)
        raise GigachadError(
            f"no column fills the template's slot {{{name}}}; there is {others[:200] or 'none'}."
            f" To send the braces themselves, write \\{{{name}}}"
        )

    return _SLOT.sub(value, template)


def shown(column: str, cell: Any) -> str:
    """Choices are lettered, and passages set apart. Other structure is JSON."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, list) and column == "choices" and len(cell) <= len(ascii_uppercase):
        pairs = zip(ascii_uppercase, cell, strict=False)
        return "\n".join(f"{letter}. {shown('', choice)}" for letter, choice in pairs)
    if isinstance(cell, list) and column == "context":
        return "\n\n".join(shown("", passage) for passage in cell)
    return json.dumps(cell, ensure_ascii=False, default=str)
