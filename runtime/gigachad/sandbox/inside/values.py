"""Python values as JSON, for crossing between the code and its tests.

Data is copied, and is compared as its standard type whatever subclass it left as. That is why an
object that claims to equal everything equals nothing. Reading a message never runs its sender's
code, which pickle could not promise.
"""

import datetime
from collections import defaultdict, deque, namedtuple
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path, PurePath
from typing import Any, Protocol

from gigachad.sandbox.inside.containers import MUTABLE, base_of, is_numpy, loaded, refill, saved
from gigachad.sandbox.inside.shared import Shared

_AS_IS = {type(None), bool, float, str}
_DERIVABLE = ("int", "float", "str", "bytes", "tuple", "namedtuple", "frozenset")
_Parts = Callable[[Any], Any]


def _fields(*names: str) -> _Parts:
    return lambda value: [getattr(value, name) for name in names]


@cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields, rename=True)


_DATE, _TIME = ("year", "month", "day"), ("hour", "minute", "second", "microsecond", "tzinfo")
_IMMUTABLE: dict[type, tuple[_Parts, Callable[..., Any]]] = {
    int: (lambda value: [int.__format__(value, "x")], lambda digits: int(digits, 16)),
    tuple: (lambda value: list(tuple.__iter__(value)), lambda *items: items),
    str: (lambda value: [str.__str__(value)], str),
    float: (lambda value: [float.__float__(value)], float),
    frozenset: (lambda value: list(frozenset.__iter__(value)), lambda *items: frozenset(items)),
    bytes: (lambda value: [bytes.hex(value)], bytes.fromhex),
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
_BUILDERS["namedtuple"] = lambda name, fields, *items: _named_tuple(name, fields)(*items)
_BUILDERS["generic"] = lambda digits: loaded(bytes.fromhex(digits))[()]
_SETTINGS: dict[type, Any] = {
    defaultdict: vars(defaultdict)["default_factory"],
    deque: vars(deque)["maxlen"],
}


class References(Protocol):
    """How everything other than data crosses."""

    def export(self, value: Any) -> list[Any]: ...

    def resolve(self, reference: list[Any]) -> Any: ...

    def export_derived(self, value: Any, base: type) -> list[Any]: ...

    def resolve_derived(self, reference: list[Any], base: type, *data: Any) -> Any: ...


class Codec:
    """Containers are numbered, so identity, cycles and edits survive for as long as it lasts."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.shared = Shared()

    def pack(self, values: list[Any]) -> list[Any]:
        """With the edits made here since the last message, and what is no longer held here."""
        shared = self.shared
        edits = [[number, self._contents(shared[number])] for number in shared.changed()]
        return [edits, list(map(self.encode, values)), shared.release()]

    def unpack(self, edits: list[Any], data: list[Any], released: list[int]) -> list[Any]:
        for number, contents in edits:
            self._refill(self.shared[number], contents)
        values = list(map(self.decode, data))
        for number in released:
            self.shared.forget(number)
        return values

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _AS_IS or (kind is int and value.bit_length() < 64):
            return value
        if (number := self.shared.number_of(value)) is not None:
            return ["again", number]
        if base := base_of(value):
            self.shared.add(value)
            origin = None if kind is base else self.references.export_derived(value, base)
            setting = _SETTINGS[base].__get__(value) if base in _SETTINGS else None
            return [base.__name__, origin, self.encode(setting), self._contents(value)]
        if is_numpy(value, "ndarray"):
            self.shared.add(value)
            return ["ndarray", value.dtype.hasobject and [value.shape], self._contents(value)]
        if is_numpy(value, "generic") and not value.dtype.hasobject:
            return ["generic", saved(value).hex()]
        for base, (split, _) in _IMMUTABLE.items():
            if issubclass(kind, base):
                tag, parts = base.__name__, split(value)
                if base is tuple and hasattr(kind, "_fields"):
                    tag, parts = "namedtuple", (kind.__name__, tuple(value._fields), *parts)
                data = [tag, *map(self.encode, parts)]
                if kind is base or tag not in _DERIVABLE:
                    return data
                return ["derived", self.references.export_derived(value, base), data]
        return ["reference", self.references.export(value)]

    def _contents(self, container: Any) -> list[Any]:
        items = self.shared.settle(container)
        if set(map(type, items)) == {int} and max(map(abs, items)).bit_length() < 64:
            return items  # Benchmarks pass lists of a million numbers.
        return [self.encode(item) for item in items]

    def decode(self, data: Any) -> Any:
        if type(data) is not list:
            return data
        tag, *parts = data
        if tag == "again":
            return self.shared[parts[0]]
        if tag == "reference":
            return self.references.resolve(parts[0])
        if tag == "derived":
            if parts[1][0] not in _DERIVABLE:
                raise TypeError("only plain data is derived from")
            plain = self.decode(parts[1])
            return self.references.resolve_derived(parts[0], type(plain), plain)
        if tag == "ndarray":
            return self._array(*parts)
        if tag not in MUTABLE:
            return _BUILDERS[tag](*map(self.decode, parts))
        base, (origin, setting, contents) = MUTABLE[tag], parts
        container = self.references.resolve_derived(origin, base) if origin else base()
        self.shared.add(container)
        if base is defaultdict:
            base.__init__(container, self.decode(setting))
        elif base is deque:
            base.__init__(container, (), setting)
        self._refill(container, contents)
        return container

    def _array(self, of_objects: Any, contents: list[Any]) -> Any:
        import numpy

        array = numpy.empty(of_objects[0], object) if of_objects else loaded(self.decode(*contents))
        self.shared.add(array)
        self._refill(array, contents)
        return array

    def _refill(self, container: Any, contents: list[Any]) -> None:
        refill(container, [self.decode(one) if type(one) is list else one for one in contents])
        self.shared.settle(container)
