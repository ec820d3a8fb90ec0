"""A mean over tokens, whose error comes from the tasks: the tokens of one answer move together."""

from collections.abc import Sequence
from math import exp, fsum, sqrt
from typing import NamedTuple

from gigachad.results.stats import Z_95, wilson

_FEW_DEGREES = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447)


class ClusteredMean(NamedTuple):
    value: float
    error: float | None
    """None for one task."""
    tasks: int
    tokens: int

    @property
    def positive_interval(self) -> tuple[float, float] | None:
        """At 95%, on a log scale: drift cannot be negative, and has a long upper tail."""
        if self.error is None:
            return None
        factor = exp(student_95(self.tasks - 1) * self.error / self.value) if self.value else 1
        return self.value / factor, self.value * factor

    @property
    def share_interval(self) -> tuple[float, float] | None:
        """Wilson's at 95%, on as many independent tokens as these are worth (Korn and Graubard)."""
        if self.error is None:
            return None
        worth = self.value * (1 - self.value) / self.error**2 if self.error else self.tokens
        doubt = (Z_95 / student_95(self.tasks - 1)) ** 2
        return wilson(self.value, min(worth, self.tokens) * doubt)


def clustered_mean(totals: Sequence[float], sizes: Sequence[int]) -> ClusteredMean:
    """From each task's sum and its number of tokens."""
    tasks, tokens = len(sizes), sum(sizes)
    value = fsum(totals) / tokens
    squares = fsum((total - value * size) ** 2 for total, size in zip(totals, sizes, strict=True))
    error = sqrt(squares * tasks / (tasks - 1)) / tokens if tasks > 1 else None
    return ClusteredMean(value, error, tasks, tokens)


def student_95(degrees: int) -> float:
    """The two-sided quantile of Student's t, by the Cornish-Fisher series where that holds."""
    if degrees <= len(_FEW_DEGREES):
        return _FEW_DEGREES[degrees - 1]
    z = Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return fsum(term / degrees**power for power, term in enumerate(terms))
