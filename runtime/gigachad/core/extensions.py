"""What installed packages add through entry points. The built-ins arrive the same way."""

import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from gigachad.core.errors import GigachadError, unknown

Kind = Literal["backend", "scorer", "route", "dispatcher"]


@cache
def _scan(path: tuple[str, ...]) -> dict[str, dict[str, set[EntryPoint]]]:
    """By group and name. Reading every package's metadata is slow, so it is done once a path."""
    found: dict[str, dict[str, set[EntryPoint]]] = {}
    points = entry_points()
    for group in (group for group in points.groups if group.startswith("gigachad.")):
        for point in points.select(group=group):
            found.setdefault(group, {}).setdefault(point.name, set()).add(point)
    return found


def _group(kind: Kind) -> dict[str, set[EntryPoint]]:
    return _scan(tuple(sys.path)).get(f"gigachad.{kind}s", {})


def installed(kind: Kind) -> list[str]:
    return sorted(_group(kind))


def load_extension(kind: Kind, name: str) -> Any:
    if name not in _group(kind):
        raise GigachadError(unknown(kind, name, installed(kind)))
    point, *rivals = points = _group(kind)[name]
    if rivals:
        values = " and ".join(sorted(point.value for point in points))
        raise GigachadError(f"the {kind} {name!r} is installed twice, as {values}; remove one")
    return _load(point)


@cache
def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise GigachadError(f"cannot load {point.value} for {point.group}: {cause}") from None
