"""How well each chain has served a task, and which to try next."""

from typing import Protocol

from gigachad.core.records import CHAINS, Chain

MEMORY = 0.8
SKIP_BELOW = -0.45
"""Three failures running, from 0."""


class Conductances(Protocol):
    """The conductances of one task on one route."""

    def read(self) -> dict[Chain, float]: ...

    def feed(self, chain: Chain, passed: bool) -> tuple[float, float]:
        """Record a pass or a failure, and return the conductance before and after."""


def updated(conductance: float, passed: bool) -> float:
    # Rounded, so that a tie is a tie and a trace reads 0.04.
    return round(MEMORY * conductance + (1 - MEMORY) * (1 if passed else -1), 12)


def pick(candidates: dict[Chain, float]) -> Chain | None:
    """The best chain, the cheapest in a tie, or None where the task is out of reach."""
    best = max(candidates, key=candidates.__getitem__)
    return best if candidates[best] >= 0 else None


class ColdConductances:
    """Starts from 0 and is forgotten, so that a suite's result never depends on an earlier one."""

    def __init__(self) -> None:
        self._values: dict[Chain, float] = dict.fromkeys(CHAINS, 0.0)

    def read(self) -> dict[Chain, float]:
        return self._values.copy()

    def feed(self, chain: Chain, passed: bool) -> tuple[float, float]:
        before = self._values[chain]
        self._values = self._values | {chain: updated(before, passed)}  # Copies share the old one.
        return before, self._values[chain]
