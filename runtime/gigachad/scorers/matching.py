"""Comparing a JSON value with its key."""

import math
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from gigachad.core.errors import SetupError
from gigachad.core.faults import brief
from gigachad.parsing.strict import decoded
from gigachad.scorers.dates import same_moment
from gigachad.scorers.keys import is_number

Amount = float | dict[str, float]
"""For every number, or by field."""
Path = tuple[str, ...]


@dataclass(frozen=True)
class Matcher:
    """An option that names a field, as `lines` or `lines.price`, holds for all inside it."""

    unordered: bool | Sequence[str] = False
    tolerance: Amount = 0
    relative_tolerance: Amount = 0
    extra_fields: bool = True
    dates: bool = False

    def __post_init__(self) -> None:
        names = [] if isinstance(self.unordered, bool) else self.unordered
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            raise SetupError(f"`unordered` is true, false or a list of fields, not {brief(names)}")
        for option in ("tolerance", "relative_tolerance"):
            given = getattr(self, option)
            for amount in given.values() if isinstance(given, dict) else [given]:
                if not (is_number(amount) and 0 <= amount < math.inf):
                    raise SetupError(f"`{option}` must be a number from 0 up, not {brief(amount)}")

    def matches(self, value: Any, key: Any, path: Path = ()) -> bool:
        if isinstance(value, str) and isinstance(key, str):
            if _plain(value) == _plain(key) or (self.dates and same_moment(value, key)):
                return True
            # Two texts are numbers only where a tolerance says so: "3.1" is not version "3.10".
            return any(self._slack(path)) and self._is_near(decoded(value), decoded(key), path)
        key = decoded(key)
        if isinstance(key, dict):
            return isinstance(value, dict) and self._has_fields(value, key, path)
        if isinstance(key, list):
            return isinstance(value, list) and self._has_items(value, key, path)
        if is_number(key):
            return self._is_near(decoded(value), key, path)
        return value is key

    def field_matches(self, given: dict[str, Any], name: str, key: Any, path: Path = ()) -> bool:
        """A field that the key gives as null may be left out."""
        if name not in given:
            return key is None
        return self.matches(given[name], key, (*path, name))

    def is_close(self, number: Fraction, key: Fraction, path: Path = ()) -> bool:
        absolute, relative = map(exactly, self._slack(path))
        return abs(number - key) <= max(absolute, relative * abs(key))

    def _has_fields(self, value: dict[str, Any], key: dict[str, Any], path: Path) -> bool:
        given = named(value)
        if not self.extra_fields and any(given[name] is not None for name in given.keys() - key):
            return False
        return all(self.field_matches(given, name, item, path) for name, item in key.items())

    def _has_items(self, value: list[Any], key: list[Any], path: Path) -> bool:
        if len(value) != len(key):
            return False
        free = self.unordered
        if not (free if isinstance(free, bool) else any(name in free for name in _names(path))):
            return all(self.matches(*pair, path) for pair in zip(value, key, strict=True))
        return all(pair_off(value, key, lambda one, other: self.matches(one, other, path)))

    def _is_near(self, value: Any, key: Any, path: Path) -> bool:
        if not (is_number(value) and is_number(key)):
            return False
        return bool(value == key) or self.is_close(exactly(value), exactly(key), path)

    def _slack(self, path: Path) -> list[float]:
        return [
            next((given[name] for name in _names(path) if name in given), 0)
            if isinstance(given, dict)
            else given
            for given in (self.tolerance, self.relative_tolerance)
        ]


def exactly(number: float) -> Fraction:
    """As it was written: in binary, 1.01 - 1 is more than 0.01."""
    return Fraction(str(number))


def named(value: dict[str, Any]) -> dict[str, Any]:
    """JSON's escapes can hide a decomposed accent from the step that composes the answer."""
    return {unicodedata.normalize("NFC", name): item for name, item in value.items()}


def pair_off(
    values: Sequence[Any], keys: Sequence[Any], fits: Callable[[Any, Any], bool]
) -> Iterator[bool]:
    """Yield whether each key gets a value of its own, in the largest pairing.

    Taking the first that fits is not enough, since a loose key can take what a tight one needs.
    """
    alike = defaultdict(list)
    for place, value in enumerate(values):
        alike[repr(value)].append(place)
    holder: dict[int, int] = {}
    held: dict[int, int] = {}
    waiting = []
    for wanted, key in enumerate(keys):
        if (same := alike.get(repr(key))) and fits(values[same[-1]], key):
            held[wanted] = same.pop()
            holder[held[wanted]] = wanted
            yield True
        else:
            waiting.append(wanted)
    for wanted in waiting:
        reached: dict[int, int] = {}
        queue, free = deque([wanted]), None
        while queue and free is None:
            asking = queue.popleft()
            for place, value in enumerate(values):
                if place not in reached and fits(value, keys[asking]):
                    reached[place] = asking
                    if place not in holder:
                        free = place
                        break
                    queue.append(holder[place])
        yield free is not None
        while free is not None:
            taker = holder[free] = reached[free]
            held[taker], free = free, held.get(taker)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def _names(path: Path) -> list[str]:
    """The field's dotted name, and then those of the fields around it."""
    return [".".join(path[:depth]) for depth in range(len(path), 0, -1)]
