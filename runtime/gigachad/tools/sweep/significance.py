"""Whether paired differences are more than the choice of tasks would give by chance."""

from collections.abc import Mapping, Sequence
from math import erfc, gcd, sqrt

import numpy as np

_STEPS = 120
"""Differences are rounded to this many steps of the largest. The test is as valid on those."""
_MOST_EXACT = 300


def sign_flip_p(differences: Sequence[float]) -> float:
    """The chance of a sum so far from zero, were each task as likely to have gone the other way.

    On passes and misses it is McNemar's exact test.
    """
    largest = max(map(abs, differences), default=0.0)
    if largest < 1e-9:
        return 1.0
    steps = [step for value in differences if (step := round(value / largest * _STEPS))]
    unit = gcd(*steps)
    sizes, total = [abs(step) // unit for step in steps], abs(sum(steps)) // unit
    if len(sizes) > _MOST_EXACT:  # Sums lie 2 apart, hence the 1.
        return erfc(max(0, total - 1) / sqrt(2 * sum(size**2 for size in sizes)))
    chances = np.ones(1)  # By the sum of the sizes that fall one way.
    for size in sizes:
        gap = np.zeros(size)
        chances = (np.concatenate([chances, gap]) + np.concatenate([gap, chances])) / 2
    return min(1.0, 2 * float(chances[: (sum(sizes) - total) // 2 + 1].sum()))


def holm[Key](p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Raised so that the chance of even one false finding among them all is within the level."""
    corrected, floor = {}, 0.0
    for place, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[key] = floor = max(floor, min(1.0, p_values[key] * (len(p_values) - place)))
    return corrected
