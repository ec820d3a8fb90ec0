"""Reading one loose JSON value. Each repair is local and has a single reading."""

import re
from collections.abc import Set
from enum import Enum
from functools import cached_property
from typing import Any

import msgspec

from gigachad.parsing import bare, escapes, quotes
from gigachad.parsing.strict import MAX_DEPTH, parse_part, same, too_deep
from gigachad.parsing.syntax import BARE_KEY, QUOTED_KEY, QUOTES, SPACE, Fault, cut_short, expected

# A failed try of the library parser may cost a pass over the text, so few are allowed.
_LIBRARY_FAILURES = 12
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_COMMENT = re.compile(rf"(?s)(?://[^\n]*+|\#[^\n]*+|/\*.*?\*/|\\[nrt]|\\(?=[\[\]{{}}])){SPACE}")
_ELISION = re.compile(
    r"(?i)[/*#\s]*+(?:\.\.\.|…|etc\b|and so on|(?:add |\d++ |the )?(?:more|other|additional"
    r"|remaining|rest of)(?: \w++){0,3}? ?(?:here|omitted|follow|items|entries|rows|\.\.\.))"
)
_DIVISION = re.compile(r"\w // ?\d[\d.]*+ *+[,\]}\r\n]")
_SPACE = re.compile(SPACE)
_SEPARATOR = re.compile(rf"{SPACE}(,?){SPACE}")
_KEY = re.compile(rf"(?:({QUOTED_KEY})|({BARE_KEY})){SPACE}([:,]?){SPACE}")
_OPEN_KEY = re.compile(r'"(\w[\w -]*+): *+(?=["\[{\d]|true|false|null)')
_KEY_LIKE = re.compile(r"[^\W\d][\w+-]*+(?: [\w-]++){0,2}")
_LOWER_CASE_WORD = re.compile(rf"[a-z]++(?: [a-z]++)?[{QUOTES}]")
_PLURAL = re.compile(r"[^siu]s\Z")
_CUT_KEY = re.compile(rf"[{QUOTES}][^{QUOTES}]*+\Z")
_NUMBERS = re.compile(r"(?:-?+(?:0|[1-9][0-9]{0,17}+)(?:\.[0-9]++)?+,[ \n]*+(?=[-0-9]++[,.])){4,}+")
# Spaces after only some of the commas, as in `[12,500, 13,750]`.
_THOUSANDS = re.compile(
    r"\[\s*+(?=(?:-?\d{1,3}+,\s++)*+-?\d{1,3}+,\d)(?=[-\d,.]++(?<=,)\s++[-\d])"
    r"(?:-?\d{1,3}+(?:,\d{3}(?!\d))*+(?:\.\d++)?+(?:,\s++|\s*+(?=\])))++\]"
)


def _scalars(after_string: str, after_number: str) -> re.Pattern[str]:
    """The common values, in one step each. The group that matched says which kind it is."""
    return re.compile(
        rf'"([^"\\]*+)"(?={after_string})'
        rf"|'([^'\\]*+)'(?={after_string})"
        rf'|“([^“”"\\]*+)”(?={after_string})'
        rf"|({bare.NUMBER})(?={after_number})"
        rf"|({bare.LITERAL})(?={after_number})"
    )


_MEMBER_SCALAR = _scalars(quotes.ENDS_MEMBER, bare.ENDS_MEMBER)
_ITEM_SCALAR = _scalars(quotes.ENDS_ITEM, bare.ENDS_ITEM)


class Mismatch(Enum):
    """The ways to read a closing bracket of the wrong kind."""

    MISTYPED = "it stands for the right one"
    SKIPPED = "the right one was left out before it"
    DOUBLED = "it repeats the one before it"


class Reader:
    """Each method takes a position and returns what it read and the position after it."""

    def __init__(self, text: str, known_keys: Set[str] = frozenset()) -> None:
        self.text = text
        self.known_keys = known_keys
        self.unquoted: set[str] = set()
        self.tries_left = _LIBRARY_FAILURES

    def read(self, start: int, mismatch: Mismatch | None) -> tuple[Any, int]:
        self.mismatch = mismatch
        self.mismatched = False
        self.closed_by_fence = self.doubtful = False
        self.missing_quote = -1
        self.open: list[str] = []
        return self.value(start, in_object=False)

    def value(self, position: int, in_object: bool) -> tuple[Any, int]:
        text = self.text
        if found := (_MEMBER_SCALAR if in_object else _ITEM_SCALAR).match(text, position):
            kind = found.lastindex or 0
            if kind < 4:
                return found[kind], found.end()
            if kind == 4:
                return bare.number(found[4], position), found.end()
            return bare.LITERALS[found[5]], found.end()
        first = text[position : position + 1]
        if first in _CLOSERS:
            if len(self.open) == MAX_DEPTH:
                raise too_deep()
            if self.open and self.tries_left and not (self.escapes_badly or self.groups_digits):
                if part := parse_part(text, position, len(self.open)):
                    return part
                self.tries_left -= 1
            self.open.append(_CLOSERS[first])
            result = self.members(position, {}) if first == "{" else self.items(position)
            self.open.pop()
            return result
        if text.startswith("u'", position):
            return self.string(position + 1, in_object)
        if first and first in QUOTES:
            return self.string(position, in_object)
        return self.token(position, in_object)

    def string(self, opener: int, in_object: bool) -> tuple[str, int]:
        end, after = quotes.find_end(self.text, opener, in_object)
        if end == after:
            self.missing_quote = end
        return self.unescape(self.text[opener + 1 : end], opener), after

    def unescape(self, body: str, opener: int) -> str:
        if "\\" not in body:
            return body
        if escapes.has_invalid_escape(body) or (
            escapes.looks_unescaped(body) and self.escapes_badly
        ):
            return escapes.decode_loosely(body, opener, python=self.text[opener] == "'")
        return escapes.decode(body)

    @cached_property
    def escapes_badly(self) -> bool:
        return escapes.has_invalid_escape(self.text.replace("\\'", "").replace("\\_", ""))

    @cached_property
    def groups_digits(self) -> bool:
        return _THOUSANDS.search(self.text) is not None

    def token(self, start: int, in_object: bool) -> tuple[Any, int]:
        end = bare.token_end(self.text, start)
        self.unquoted.add(token := bare.read_token(self.text, start, end, in_object))
        return token, end

    def members(self, opener: int, members: dict[str, Any]) -> tuple[dict[str, Any], int]:
        position = self.skip(opener + 1)
        if self.text.startswith("{", position):
            return self.doubled_braces(position, members)
        end = self.closer(position, after_value=False)
        while end is None:
            key, start = self.key(position, members)
            value, position = self.value(start, in_object=True)
            if key in members and not same(members[key], value):
                value = self.conflict(key, start)
            members[key] = value
            position, end = self.advance(position)
        return members, end

    def doubled_braces(self, inner: int, members: dict[str, Any]) -> tuple[dict[str, Any], int]:
        """`{{...}}`, as copied from a format string."""
        if self.text.startswith("{", self.skip(inner + 1)):
            raise expected("a key", self.text, inner + 1)
        position = self.skip(self.members(inner, members)[1])
        if not self.text.startswith(("}", "```"), position):
            raise expected("a second '}'", self.text, position)
        return members, position + self.text.startswith("}", position)

    def conflict(self, key: str, position: int) -> Any:
        raise Fault(f"duplicate key {key[:60]!r} has two different values", position)

    def key(self, start: int, members: dict[str, Any]) -> tuple[str, int]:
        text = self.text
        found = _KEY.match(text, start)
        if found:
            quoted, unquoted, mark = found.groups()
            position = found.end()
            if quoted is None:
                key = unquoted.replace("\\_", "_")
            else:
                prefix = quoted[0] == "u"
                key = self.unescape(quoted[1 + prefix : -1], start + prefix)
            if not mark and text.startswith(":", position := self.skip(position)):
                return key, self.skip(position + 1)
            if text.startswith(("/", "#", "\\"), position):
                position = self.skip(position)
            if mark == ":" or (mark and quoted and self.comma_is_colon(key, position, members)):
                return key, position
        if unclosed := _OPEN_KEY.match(text, start):
            return unclosed[1], unclosed.end()
        if _CUT_KEY.match(text, start):
            raise cut_short(text, "a key")
        if found and (quoted or position == len(text)):
            raise expected("':'", text, found.start(3) if position < len(text) else position)
        raise expected("a key", text, start)

    def comma_is_colon(self, key: str, position: int, members: dict[str, Any]) -> bool:
        """Whether `"key", value` is a member, and not part of a set or an unbracketed list."""
        if self.known_keys:
            return key.rstrip("+") in self.known_keys
        if not _KEY_LIKE.fullmatch(key):
            return False
        if self.text[position : position + 1] not in QUOTES or "_" in key:
            return True
        if key.islower() and " " not in key and not _LOWER_CASE_WORD.match(self.text, position + 1):
            return True
        # Key and value look alike, so only their neighbours can tell.
        if not members:
            following = _KEY.match(self.text, position)
            following = following and _KEY.match(self.text, following.end())
            return bool(following and following[3] == ":")
        previous = next(reversed(members))
        return not (isinstance(members[previous], str) and _PLURAL.search(previous))

    def items(self, opener: int) -> tuple[list[Any], int]:
        text = self.text
        if self.groups_digits and _THOUSANDS.match(text, opener):
            raise Fault("a comma may separate values or digits", opener)
        items: list[Any] = []
        position = self.skip(opener + 1)
        end = self.closer(position, after_value=False)
        while end is None:
            if text[position : position + 1].isdigit() and (run := _NUMBERS.match(text, position)):
                items += msgspec.json.decode(f"[{run[0].rstrip()[:-1]}]")
                position = run.end()
            item, after = self.value(position, in_object=False)
            items.append(item)
            is_token = type(item) is str and text[position] not in QUOTES
            position, end = self.advance(after)
            if is_token and end is None and "," not in text[after:position]:
                raise expected("','", text, position)
        if text[opener] == "(" and len(items) == 1 and "," not in text[after:end]:
            raise Fault("parentheses around one value may be a tuple or a grouping", opener)
        return items, end

    def advance(self, after: int) -> tuple[int, int | None]:
        """From the end of a value to the start of the next, and past the closer if that is next."""
        text = self.text
        found = _SEPARATOR.match(text, after)
        assert found
        position, comma = found.end(), bool(found[1])
        following = text[position : position + 1]
        if following in "/#\\":
            position = self.skip(position)
            if not comma and text.startswith(",", position):
                position, comma = self.skip(position + 1), True
            following = text[position : position + 1]
        if following == self.open[-1]:
            return position, position + 1
        if following in "]})`":
            if after == self.missing_quote and following != "`":
                raise cut_short(text, "a string")
            doubled = position == after and text[after - 1] == following != text[after - 2]
            if doubled and self.mismatch is Mismatch.DOUBLED:
                self.doubtful |= following == "]"  # Its `[` may as well have been left out.
                return self.advance(position + 1)
            return position, self.closer(position, after_value=not comma)
        if not comma:
            is_operator = following in "+-" and "\n" not in text[after:position]
            if is_operator or (position == after and not self.touches(after)):
                raise expected("','", text, position)
        return position, None

    def touches(self, position: int) -> bool:
        """Whether two values with nothing between them are still plainly two."""
        pair = self.text[position - 1 : position + 1]
        return pair in ("}{", "][") or (pair[1:] == '"' and self.open[-1] == "}")

    def closer(self, position: int, after_value: bool) -> int | None:
        """The position after the open container's end, if it ends here."""
        text = self.text
        found = text[position : position + 1]
        if found == self.open[-1]:
            return position + 1
        if not found and self.mismatched and after_value:
            self.doubtful = True
            return position
        if not found:
            raise cut_short(text, "an object" if self.open[-1] == "}" else "an array")
        if text.startswith("```", position):
            if not after_value or text[position + 3 : position + 4].isalpha():
                raise Fault("the fence closes where a value should be", position, "truncated")
            self.closed_by_fence = True
            return position
        if found not in "]})":
            return None
        self.mismatched = True
        if self.mismatch is Mismatch.MISTYPED:
            return position + 1
        if self.mismatch is Mismatch.SKIPPED and found in self.open:
            return position
        raise expected(repr(self.open[-1]), text, position)

    def skip(self, position: int) -> int:
        """Past white space and comments."""
        text = self.text
        space = _SPACE.match(text, position)
        assert space
        position = space.end()
        while comment := _COMMENT.match(text, position):
            if _ELISION.match(comment[0]):
                raise Fault("a comment stands for something that was left out", position)
            if _DIVISION.match(text, max(position - 2, 0)):
                raise Fault("// may start a comment or be a division", position)
            position = comment.end()
        if text.startswith("/*", position):
            raise cut_short(text, "a comment")
        return position
