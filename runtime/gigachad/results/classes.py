"""A classifier's figures. Each distinct task weighs 1, which its runs share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from math import fsum, hypot, sqrt
from typing import Any, NamedTuple

from gigachad.core.errors import GigachadError
from gigachad.core.records import Result
from gigachad.results.stats import wilson
from gigachad.results.suite import SuiteRun, is_error
from gigachad.scorers.label import class_of, key_classes

Metric = dict[str, Any]
"""`value`, `low`, `high` and `tasks`."""
NO_CLASS = "(no class)"
"""Stands for an answer that is no task's class, an error, or a result that never arrived."""


class Cell(NamedTuple):
    key: str
    given: str | None
    share: float


class _ClassF1(NamedTuple):
    value: float
    low: float
    high: float
    bias: float
    """F1 runs low on a few tasks, and a mean over many classes does not cancel that."""


class Classes:
    """The classes of a suite: those that any task's key names, selected or not."""

    def __init__(self, suite: SuiteRun) -> None:
        self._class_of = cache(class_of)
        self._spellings: dict[str, str] = {}
        self._keys: dict[str, list[str]] = {}
        routes = {row.route for row in suite if row.label is not None or "label" in row.scores}
        for name, task in suite.tasks.items():
            if task.expected is None or not routes or (task.route and task.route not in routes):
                continue
            try:
                keys = key_classes(task.expected)
            except GigachadError:  # The scorer has made this task an error.
                continue
            self._keys[name] = [self._spellings.setdefault(self._class_of(k), k) for k in keys]

    def cells(self, runs: list[Result]) -> list[Cell]:
        """Of several right classes, the key is the one given, or else the first."""
        if not (keys := self._keys.get(runs[0].task)):
            return []
        counts = Counter(map(self._given, runs))
        return [
            Cell(given if given and given in keys else keys[0], given, count / len(runs))
            for given, count in counts.items()
        ]

    def _given(self, result: Result) -> str | None:
        if result.label is None or is_error(result):
            return None
        return self._spellings.get(self._class_of(result.label))


def confusion(tasks: Iterable[list[Cell]]) -> dict[str, dict[str, float]]:
    """Tasks, by the key's class and then by the answer's."""
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cells in tasks:
        for key, given, share in cells:
            shares[key][NO_CLASS if given is None else given].append(share)
    return {
        key: {given: _count(shares[key][given]) for given in sorted(shares[key])}
        for key in sorted(shares)
    }


def class_metrics(tasks: Iterable[list[Cell]]) -> Iterator[tuple[str, Metric]]:
    """As scikit-learn has them, over the classes that these tasks have or were given."""
    right: dict[str, list[float]] = defaultdict(list)
    keyed: dict[str, list[float]] = defaultdict(list)
    said: dict[str, list[float]] = defaultdict(list)
    count = 0
    for cells in filter(None, tasks):
        count += 1
        own: dict[str, float] = defaultdict(float)
        for key, given, share in cells:
            own[key] += share
            if given is not None:
                said[given].append(share)
            if given == key:
                right[key].append(share)
        for key, share in own.items():
            keyed[key].append(share)
    if not count:
        return
    names = sorted(keyed.keys() | said.keys())
    each = [_f1(fsum(right[name]), fsum(keyed[name]) + fsum(said[name])) for name in names]
    yield "macro_f1", _macro(each) | {"tasks": count}
    for name in names:
        if keyed[name]:
            yield f"recall.{name}", _rate(fsum(right[name]), keyed[name])
    for name in names:
        yield f"precision.{name}", _rate(fsum(right[name]), said[name])


def _rate(right: float, shares: list[float]) -> Metric:
    """A class that is never given has a precision of 0, about which nothing is known."""
    if not shares:
        return {"value": 0.0, "low": 0.0, "high": 1.0, "tasks": 0}
    total = fsum(shares)
    value = min(1.0, right / total)
    low, high = wilson(value, _effective(total**2 / fsum(share**2 for share in shares)))
    return {"value": value, "low": low, "high": high, "tasks": len(shares)}


def _f1(right: float, both: float) -> _ClassF1:
    """F1 is 2J / (1 + J), where J is a plain rate: right, of the tasks keyed or answered so."""
    rate = min(1.0, right / (both - right))
    value, low, high = (2 * j / (1 + j) for j in (rate, *wilson(rate, _effective(both - right))))
    middle = (low + high) / 2
    return _ClassF1(value, low, high, middle * (1 - middle) / max(1.0, both))


def _macro(each: list[_ClassF1]) -> Metric:
    """The classes' own margins, added in squares. One mistake counts in two classes."""
    value = fsum(one.value for one in each) / len(each)
    scale = sqrt(min(2, len(each))) / len(each)
    below = scale * hypot(*(one.value - one.low for one in each))
    above = scale * hypot(*(one.high - one.value for one in each))
    above += fsum(one.bias for one in each) / len(each)
    return {"value": value, "low": max(0.0, value - below), "high": min(1.0, value + above)}


def _effective(tasks: float) -> int:
    return max(1, int(tasks + 1e-9))


def _count(shares: list[float]) -> float:
    total = round(fsum(shares), 6)
    return int(total) if total.is_integer() else total
