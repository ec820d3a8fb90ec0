"""The members of a broken JSON object that can still be trusted."""

import re
from contextlib import suppress
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.parsing import bare
from gigachad.parsing.doubts import doubt_about
from gigachad.parsing.nesting import check_ending
from gigachad.parsing.reader import Reader
from gigachad.parsing.repair import repair_json
from gigachad.parsing.strict import check_size, encode, parse_quickly
from gigachad.parsing.syntax import KEY, QUOTES, Fault
from gigachad.parsing.think import drop_think

_UNREADABLE = object()
_OBJECT = re.compile(rf"\{{\s*+(?:\{{\s*+)?(?:{KEY}\s*+:|//|/\*)")
_INSIDE_SOMETHING = re.compile(rf'[\[{{]\s*+[{QUOTES}]|<think>|":\s*+\Z')
_CLEAN_CUT = re.compile(
    rf"\s*+,\s*+(?:[{QUOTES}][^{QUOTES}]*+[{QUOTES}]?\s*+|\.\.\..*+\s*+\}}?\s*+)?\Z|(?<=[{QUOTES}\]}}])\s*+\Z"
)


def salvage_members(text: str) -> dict[str, Any]:
    """The top-level members that were written completely and have one reading, or `{}`."""
    with suppress(Refusal):
        value = repair_json(text)
        return value if isinstance(value, dict) else {}
    try:
        check_size(text)
        text = drop_think(text)
    except Refusal:
        return {}
    found = _OBJECT.search(text)
    if not found or not _is_outermost(text[: found.start()]):
        return {}
    reader = _Salvager(text)
    members = {k: v for k, v in reader.salvage(found.start()).items() if _is_whole({k: v})}
    if parse_quickly(text[: reader.reached] + "}"):  # Valid JSON keeps its meaning, cut or whole.
        return members
    return {k: v for k, v in members.items() if not doubt_about({k: v}, text, reader.unquoted)}


def _is_outermost(lead: str) -> bool:
    balanced = lead.count("[") == lead.count("]") and lead.count("{") == lead.count("}")
    return balanced and not _INSIDE_SOMETHING.search(lead)


def _is_whole(value: Any) -> bool:
    """Whether it is JSON: it holds no unreadable part and no lone surrogate."""
    try:
        encode(value)
    except (Refusal, TypeError):
        return False
    return True


class _Salvager(Reader):
    """Marks the values that it cannot read and goes on, for as long as the structure is clear."""

    def salvage(self, start: int) -> dict[str, Any]:
        self.root: dict[str, Any] = {}
        self.last_key = ""
        self.last_end: int | None = None
        self.reached = 0
        try:
            _, end = self.read(start, mismatch=None)
        except (Fault, Refusal, RecursionError):
            # A value counts once the next key, or a clean cut, shows that it had ended.
            if self.last_end is None or not _CLEAN_CUT.match(self.text, self.last_end):
                self.root.pop(self.last_key, None)
            return self.root
        try:
            check_ending(self.text, end)
        except Fault:
            return {}
        return {} if self.closed_by_fence or _OBJECT.search(self.text, end) else self.root

    def members(self, opener: int, members: dict[str, Any]) -> tuple[dict[str, Any], int]:
        return super().members(opener, self.root if len(self.open) == 1 else members)

    def key(self, start: int, members: dict[str, Any]) -> tuple[str, int]:
        key, position = super().key(start, members)
        if members is self.root:
            self.last_key, self.last_end = key, None
        return key, position

    def advance(self, after: int) -> tuple[int, int | None]:
        if len(self.open) == 1:
            self.last_end = self.reached = after
        return super().advance(after)

    def token(self, start: int, in_object: bool) -> tuple[Any, int]:
        end = bare.token_end(self.text, start)
        try:
            return super().token(start, in_object)
        except Fault:
            return _UNREADABLE, end

    def conflict(self, key: str, position: int) -> Any:
        return _UNREADABLE
