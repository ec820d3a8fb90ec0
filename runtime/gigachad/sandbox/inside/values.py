"""Python values as JSON, for crossing between the code and its tests.

Data is copied, and arrives as its standard type whatever subclass it left as. That is why an
object that claims to equal everything equals nothing. Reading a message never runs its sender's
code, which pickle could not promise.
"""

import datetime
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any, Protocol

_AS_IS = {type(None), bool, float, str}
# Subclasses come before their bases.
_MUTABLE: dict[str, type] = {
    kind.__name__: kind
    for kind in (list, Counter, OrderedDict, defaultdict, dict, set, deque, bytearray)
}
_Parts = Callable[[Any], Any]


def _fields(*names: str) -> _Parts:
    return lambda value: [getattr(value, name) for name in names]


def _named_tuple(name: str, fields: list[str], items: list[Any]) -> Any:
    return namedtuple(name, fields, rename=True)(*items)


_DATE, _TIME = ("year", "month", "day"), ("hour", "minute", "second", "microsecond", "tzinfo")
_IMMUTABLE: dict[type, tuple[_Parts, Callable[..., Any]]] = {
    int: (lambda value: [int.__format__(value, "x")], lambda digits: int(digits, 16)),
    tuple: (list, lambda *items: items),
    str: (lambda value: [str.__str__(value)], str),
    float: (lambda value: [float.__float__(value)], float),
    frozenset: (list, lambda *items: frozenset(items)),
    bytes: (lambda value: [value.hex()], bytes.fromhex),
    complex: (_fields("real", "imag"), complex),
    range: (_fields("start", "stop", "step"), range),
    slice: (_fields("start", "stop", "step"), slice),
    Decimal: (lambda value: [str(value)], Decimal),
    Fraction: (_fields("numerator", "denominator"), Fraction),
    datetime.datetime: (_fields(*_DATE, *_TIME), datetime.datetime),
    datetime.date: (_fields(*_DATE), datetime.date),
    datetime.time: (_fields(*_TIME), datetime.time),
    datetime.timedelta: (_fields("days", "seconds", "microseconds"), datetime.timedelta),
    datetime.timezone: (lambda value: [value.utcoffset(None)], datetime.timezone),
    PurePath: (lambda value: [str(value)], Path),
    type({}.keys()): (list, lambda *keys: dict.fromkeys(keys).keys()),
    type({}.items()): (list, lambda *pairs: dict(pairs).items()),
}
_BUILDERS = {kind.__name__: build for kind, (_, build) in _IMMUTABLE.items()}
_BUILDERS["namedtuple"] = _named_tuple


class References(Protocol):
    """How everything other than data crosses."""

    def export(self, value: Any) -> list[Any]: ...

    def resolve(self, reference: list[Any]) -> Any: ...


class Codec:
    """One call and its reply. Containers are numbered, so identity, cycles and edits survive."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.containers: list[Any] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _AS_IS or (kind is int and value.bit_length() < 64):
            return value
        if id(value) in self._numbers:
            return ["again", self._numbers[id(value)]]
        for name, base in _MUTABLE.items():
            if issubclass(kind, base):
                self._number(value)
                factory = self.encode(value.default_factory) if base is defaultdict else None
                return [name, factory, self.contents(value)]
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            parts = (kind.__name__, list(value._fields), list(value))
            return ["namedtuple", *map(self.encode, parts)]
        for base, (split, _) in _IMMUTABLE.items():
            if issubclass(kind, base):
                return [base.__name__, *map(self.encode, split(value))]
        if kind.__module__ == "numpy" and getattr(value, "shape", None) == ():
            return self.encode(value.item())
        return ["reference", self.references.export(value)]

    def contents(self, container: Any) -> list[Any]:
        if isinstance(container, dict):
            return [self.encode(part) for pair in container.items() for part in pair]
        if set(map(type, container)) == {int} and max(map(abs, container)).bit_length() < 64:
            return list(container)  # Benchmarks pass lists of a million numbers.
        return [self.encode(item) for item in container]

    def decode(self, data: Any) -> Any:
        if type(data) is not list:
            return data
        tag, *parts = data
        if tag == "again":
            return self.containers[parts[0]]
        if tag == "reference":
            return self.references.resolve(parts[0])
        if tag not in _MUTABLE:
            return _BUILDERS[tag](*map(self.decode, parts))
        container = _MUTABLE[tag]()
        self._number(container)
        if isinstance(container, defaultdict):
            container.default_factory = self.decode(parts[0])
        self.refill(container, parts[1])
        return container

    def refill(self, container: Any, contents: list[Any]) -> None:
        items = [self.decode(item) if type(item) is list else item for item in contents]
        if isinstance(container, dict):
            pairs = list(zip(items[::2], items[1::2], strict=True))
            container.clear()
            for key, item in pairs:
                container[key] = item
        else:
            container.clear()
            (container.update if isinstance(container, set) else container.extend)(items)

    def _number(self, container: Any) -> None:
        self._numbers[id(container)] = len(self.containers)
        self.containers.append(container)
