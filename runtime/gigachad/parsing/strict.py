"""Strict JSON: RFC 8259 without duplicate keys, non-finite numbers or lone surrogates."""

import json
import math
import re
from collections import Counter
from typing import Any, NoReturn

import msgspec

from gigachad.core.errors import Refusal

MAX_CHARS = 16_000_000
MAX_DEPTH = 200

_NOT_SKELETON = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_ONE_BRACKET = bytes.maketrans(b"{}", b"[]")
_QUOTED = re.compile(rb'"[^"]*+"')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_ESCAPED_COLON = re.compile(r"\\u003[aA]")


def parse_json(text: str) -> Any:
    """The value of a text that is JSON and nothing else. Raises `Refusal` otherwise."""
    check_size(text)
    if found := parse_quickly(text):
        return found[0]
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if depth_at(text, 0, error.pos) > MAX_DEPTH:
            raise too_deep() from None
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise Refusal(f"{cause[0].lower()}{cause[1:]} at {place(text, error.pos)}") from None
    except RecursionError:
        raise too_deep() from None
    except Refusal:
        raise
    except ValueError:
        raise Refusal("an integer has more digits than Python reads", "too_large") from None
    _check_depth(encode(value))
    return value


def parse_quickly(text: str) -> tuple[Any] | None:
    """The value, in a tuple, if the text is certainly strict JSON. It gives no reasons."""
    try:
        value = msgspec.json.decode(text)
        encoded = encode(value)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None
    _check_depth(encoded)
    # msgspec lets the last duplicate key win, and the member that lost takes its colon with it.
    colons = text.count(":")
    if "\\" in text and _ESCAPED_COLON.search(text):
        colons += len(_ESCAPED_COLON.findall(text.replace("\\\\", " ")))
    return (value,) if colons == encoded.count(b":") else None


def parse_part(text: str, start: int, depth: int) -> tuple[Any, int] | None:
    """The strict value at `start`, inside `depth` brackets, and its end. None if there is none."""
    try:
        value, end = _DECODER.raw_decode(text, start)
        if end - start > 2 * (MAX_DEPTH - depth):
            _check_depth(b"[" * depth + encode(value) + b"]" * depth)
    except (ValueError, RecursionError):
        return None
    return value, end


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError as error:
        half = ord(error.object[error.start])
        raise Refusal(f"U+{half:04X} is half of a surrogate pair") from None
    except RecursionError:
        raise too_deep() from None


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it, in which `true` is not 1."""
    return bool(one == other) and _sorted(one) == _sorted(other)


def check_size(text: str) -> None:
    if len(text) > MAX_CHARS:
        raise Refusal(f"{len(text):,} characters is past the limit of {MAX_CHARS:,}", "too_large")


def too_deep() -> Refusal:
    return Refusal(f"nesting is past the limit of {MAX_DEPTH} levels", "too_deep")


def depth_at(text: str, start: int, end: int) -> int:
    """How many brackets are open. The json module follows as many as fit on the C stack."""
    bare = _STRING.sub("", text[start:end])
    return sum(map(bare.count, "[{")) - sum(map(bare.count, "]}"))


def place(text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    return f"line {line}, column {column}"


def _sorted(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=id)


def _check_depth(encoded: bytes) -> None:
    """Peel the brackets from the inside out: walking the value would cost more than parsing it."""
    if len(encoded) <= 2 * MAX_DEPTH:
        return
    if b"\\" in encoded:
        encoded = encoded.replace(b"\\\\", b"").replace(b'\\"', b"")
    skeleton = encoded.translate(_ONE_BRACKET, _NOT_SKELETON)
    brackets = _QUOTED.sub(b"", skeleton.replace(b'""', b""))
    for peeled in range(MAX_DEPTH + 1):
        if peeled + len(brackets) // 2 <= MAX_DEPTH:
            return
        brackets = brackets.replace(b"[]", b"")
    raise too_deep()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Refusal(f"duplicate key {key[:60]!r}")
    return members


def _finite_float(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        _not_finite(literal)
    return number


def _not_finite(literal: str) -> NoReturn:
    raise Refusal(f"{literal[:60]} is not a finite number")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_finite_float, parse_constant=_not_finite
)


def decoded(value: Any) -> Any:
    """A spreadsheet holds every value as text: read it as JSON where it is JSON."""
    try:
        return parse_json(value) if isinstance(value, str) else value
    except Refusal:
        return value
