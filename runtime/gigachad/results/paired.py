"""Whether a rate has fallen, given each task's runs on both sides, and whether to draw more.

The tasks are fixed, so the only noise is between the runs of one task.
"""

from collections.abc import Sequence
from math import fsum, sqrt
from typing import NamedTuple

from gigachad.results.stats import mean

_SURE = 2.5
"""Standard errors. Chance goes that far one way once in 160 times."""
_BEYOND_CHANCE = 3.5
"""Likewise once in 4,000 times, which leaves room for several rates and a look after every run."""
_MARGIN_IN_ERRORS = 3.7
"""With each side's standard error this many times under the margin, their difference's is 2.6."""
_FEWEST_CASES = 20
"""A smaller sample may agree with itself by luck."""
_ROUNDING = 1e-9
Runs = Sequence[float]


class Pair(NamedTuple):
    """One task's value in each run, before and after."""

    old: Runs
    new: Runs

    @property
    def gain(self) -> float:
        return round(mean(self.new) - mean(self.old), 12) + 0.0


class Noise(NamedTuple):
    """Whether each side's runs are draws, and not repeats."""

    old: bool
    new: bool


class Finding(NamedTuple):
    worse: bool
    error: float
    """The standard error of the difference."""
    decided: bool
    """False where more runs could still change `worse`."""


def judge_loss(pairs: Sequence[Pair], margin: float, noise: Noise) -> Finding:
    """A loss over the margin is worse, whatever the noise. Noise decides only when to stop."""
    loss, error = -mean([pair.gain for pair in pairs]), _error(pairs, noise)
    worse = loss > margin + _ROUNDING
    clear = loss - _SURE * error > margin if worse else loss + _SURE * error <= 2 * margin
    may_be_chance = worse and noise.new and not clear and loss < _BEYOND_CHANCE * error
    return Finding(worse, error, _is_decided(pairs, margin, noise, clear) and not may_be_chance)


def judge_gain(pairs: Sequence[Pair], least: float, margin: float, noise: Noise) -> Finding:
    """The gain must reach `least`, and be more than noise would give."""
    gain, error = mean([pair.gain for pair in pairs]), _error(pairs, noise)
    short = gain < least - _ROUNDING or gain <= _SURE * error
    clear = abs(gain - least) > _SURE * error
    return Finding(short, error, _is_decided(pairs, min(least, margin), noise, clear))


def is_precise(tasks: Sequence[Runs], margin: float) -> bool:
    """Whether one side has runs enough for noise to stay well within the margin."""
    if min(map(len, tasks)) < 3 or sum(map(len, tasks)) < _FEWEST_CASES:
        return False
    error = sqrt(fsum(_variance(runs) / len(runs) for runs in tasks)) / len(tasks)
    return error * _MARGIN_IN_ERRORS <= margin + _ROUNDING


def is_beyond_rounding(pairs: Sequence[Pair], margin: float) -> bool:
    """Another processor flips tasks both ways alike. Chance leans this far once in 1,000 times."""
    gains = [pair.gain for pair in pairs]
    return -mean(gains) > margin and -fsum(gains) > 3.1 * sqrt(fsum(gain**2 for gain in gains))


def _is_decided(pairs: Sequence[Pair], margin: float, noise: Noise, clear: bool) -> bool:
    if not noise.new:
        return True
    news = [pair.new for pair in pairs]
    if sum(map(len, news)) < _FEWEST_CASES:
        return False
    if min(map(len, news)) < 2:  # One run tells nothing of its noise, unless it changed nothing.
        return all(len({*pair.old, *pair.new}) == 1 for pair in pairs)
    return clear or is_precise(news, margin)


def _error(pairs: Sequence[Pair], noise: Noise) -> float:
    """A side with one run is taken to be as noisy as the other."""
    squares = []
    for old, new in pairs:
        for own, other, noisy in ((old, new, noise.old), (new, old, noise.new)):
            squares.append(noisy * _variance(own if len(own) > 1 else other) / len(own))
    return sqrt(fsum(squares)) / len(pairs)


def _variance(runs: Runs) -> float:
    centre = mean(runs)
    return fsum((value - centre) ** 2 for value in runs) / max(1, len(runs) - 1)
