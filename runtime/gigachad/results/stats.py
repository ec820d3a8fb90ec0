"""Rates and intervals whose unit is the task, so that more runs cannot feign more evidence."""

from collections.abc import Iterable, Sequence
from math import comb, fsum, sqrt
from typing import Any

Z_95 = 1.959964


def mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def wilson(rate: float, tasks: float) -> tuple[float, float]:
    """A 95% interval. A task's score lies in [0, 1], so it varies no more than one coin toss."""
    pull = Z_95**2 / tasks
    centre = (rate + pull / 2) / (1 + pull)
    reach = sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach))


def estimate(scores: Sequence[float]) -> dict[str, Any]:
    """The mean of one score for each task, with its interval."""
    if not scores:
        return {"rate": None, "interval": None, "tasks": 0}
    rate = mean(scores)
    return {"rate": rate, "interval": list(wilson(rate, len(scores))), "tasks": len(scores)}


def estimate_by_task(trials: Iterable[Sequence[bool]]) -> dict[str, Any]:
    """Each task weighs the same, however many runs it has."""
    return estimate([sum(runs) / len(runs) for runs in trials if runs])


def difference_interval(differences: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of paired differences.

    One task lost and one gained are added (Bonett and Price), so it is never a single point.
    """
    padded = [*differences, -1.0, 1.0]
    centre = mean(padded)
    reach = Z_95 * sqrt(mean([(value - centre) ** 2 for value in padded]) / len(padded))
    return max(-1.0, centre - reach), min(1.0, centre + reach)


def pass_at(k: int, passed: int, samples: int) -> float:
    """The unbiased estimate of the chance that one of k independent samples passes."""
    return 1 - comb(samples - passed, k) / comb(samples, k)
