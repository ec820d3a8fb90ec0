"""Reading and refilling mutable data through its standard type, so that no override runs."""

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from io import BytesIO
from itertools import chain
from typing import Any

# Subclasses come before their bases.
MUTABLE: dict[str, type[Any]] = {
    kind.__name__: kind
    for kind in (list, Counter, OrderedDict, defaultdict, dict, set, deque, bytearray)
}
_KINDS = tuple(MUTABLE.values())


def base_of(value: Any) -> type[Any] | None:
    kind = type(value)
    if issubclass(kind, _KINDS):
        return next(base for base in _KINDS if issubclass(kind, base))
    return None


def is_numpy(value: Any, kind: str) -> bool:
    """Importing NumPy is slow, and none of its values exists until something has."""
    if not (numpy := sys.modules.get("numpy")) or not hasattr(numpy, kind):
        return False
    # A masked array is more than its data.
    return issubclass(type(value), getattr(numpy, kind)) and not hasattr(type(value), "mask")


def saved(array: Any) -> bytes:
    import numpy

    numpy.save(file := BytesIO(), numpy.asarray(array), allow_pickle=False)
    return file.getvalue()


def loaded(data: bytes) -> Any:
    import numpy

    return numpy.load(BytesIO(data), allow_pickle=False)


def items_of(container: Any) -> list[Any]:
    if (base := base_of(container)) is None:
        return list(container.flat) if container.dtype.hasobject else [saved(container)]
    if issubclass(base, dict):
        return list(chain.from_iterable(base.items(container)))
    return list(base.__iter__(container))


def refill(container: Any, items: list[Any]) -> None:
    if (base := base_of(container)) is None:
        _refill_array(container, items)
        return
    base.clear(container)
    if issubclass(base, dict):
        for key, item in zip(items[::2], items[1::2], strict=True):
            base.__setitem__(container, key, item)
    else:
        (set.update if base is set else base.extend)(container, items)


def _refill_array(array: Any, items: list[Any]) -> None:
    if array.dtype.hasobject:
        import numpy

        for place, item in zip(numpy.ndindex(array.shape), items, strict=True):
            array[place] = item
    else:
        array[...] = loaded(*items).reshape(array.shape)
