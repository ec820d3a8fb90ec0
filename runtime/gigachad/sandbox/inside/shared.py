"""The containers that both processes hold, and which of them have changed."""

import sys
from collections.abc import Iterator
from itertools import count
from operator import is_
from typing import Any

from gigachad.sandbox.inside.containers import items_of

# In items looked at. Every message looks at all that is shared, so a long generator over a long
# list would otherwise spend the code's time on the square of its length.
_ALLOWANCE, _FOR_EACH_SENT, _OVERHEAD = 5_000_000, 8, 40


class _Entry:
    __slots__ = ("container", "seen")

    def __init__(self, container: Any) -> None:
        self.container = container
        self.seen: list[Any] = []

    def holders(self) -> int:
        return sys.getrefcount(self.container)


_UNHELD = _Entry([]).holders()


class Shared:
    """Both ends number containers in the order in which they cross."""

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._numbers: dict[int, int] = {}
        self._counter = count()
        self.allowance = _ALLOWANCE

    def __getitem__(self, number: int) -> Any:
        return self._entries[number].container

    def number_of(self, value: Any) -> int | None:
        return self._numbers.get(id(value))

    def add(self, container: Any) -> None:
        number = self._numbers[id(container)] = next(self._counter)
        self._entries[number] = _Entry(container)

    def settle(self, container: Any) -> list[Any]:
        """Note that both ends have its present items, and return them."""
        items = self._entries[self._numbers[id(container)]].seen = items_of(container)
        self.allowance += _FOR_EACH_SENT * (len(items) + _OVERHEAD)
        return items

    def changed(self) -> Iterator[int]:
        for number, entry in list(self._entries.items()):
            now, seen = items_of(entry.container), entry.seen
            self.allowance -= len(now) + _OVERHEAD
            # By identity, since `==` would run the items' own code. An array's one item is bytes.
            same = len(now) == len(seen) and all(map(is_, now, seen))
            if not (same or (_is_bytes(now) and _is_bytes(seen) and now == seen)):
                yield number

    def release(self) -> list[int]:
        """Forget what nothing here can reach. An outer one comes first, and frees those in it."""
        released = []
        for number in list(self._entries):
            if self._entries[number].holders() <= _UNHELD:
                self.forget(number)
                released.append(number)
        return released

    def forget(self, number: int) -> None:
        del self._numbers[id(self._entries.pop(number).container)]


def _is_bytes(items: list[Any]) -> bool:
    return len(items) == 1 and type(items[0]) is bytes
