"""Choosing which weights of one tensor to zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gigachad_kernels
from gigachad.core.errors import GigachadError, unknown
from gigachad_kernels.engine import require_finite
from gigachad_kernels.rule import Rule

METHODS = ("physarum", "magnitude")
_CHUNK = 1 << 20


@dataclass(frozen=True, slots=True)
class Plan:
    """With no `sparsity`, the rule's threshold decides how many weights of a tensor go."""

    method: str = "physarum"
    sparsity: float | None = None
    rule: Rule = Rule()  # noqa: RUF009 (frozen)
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise GigachadError(unknown("method", self.method, METHODS))
        if self.sparsity is not None and not 0 <= self.sparsity < 1:
            raise GigachadError(
                f"sparsity is {self.sparsity:g}; give a share from 0 up to but not including 1,"
                " such as 0.22 for 22%"
            )


def select(weights: NDArray[Any], plan: Plan) -> NDArray[np.bool_]:
    """True where a weight is to be zeroed. The rule runs at most once."""
    if plan.sparsity is not None:
        count = round(plan.sparsity * weights.size)
        scores = _conductance(weights, plan) if plan.method == "physarum" else _magnitude(weights)
        return lowest(scores, count)
    killed = _conductance(weights, plan) < plan.rule.threshold
    if plan.method == "physarum":
        return killed
    # A control is only fair at the same sparsity.
    return lowest(_magnitude(weights), int(np.count_nonzero(killed)))


def lowest(scores: NDArray[Any], count: int) -> NDArray[np.bool_]:
    """Exactly `count` of the lowest scores. Of those that tie, the first ones are taken."""
    if not count:
        return np.zeros(scores.shape, np.bool_)
    flat = scores.reshape(-1)
    limit = np.partition(flat, count - 1)[count - 1]
    mask: NDArray[np.bool_] = flat < limit
    count -= int(np.count_nonzero(mask))
    for start in range(0, flat.size, _CHUNK):  # Listing all ties at once takes 8 bytes each.
        ties = start + np.flatnonzero(flat[start : start + _CHUNK] == limit)[:count]
        mask[ties] = True
        if not (count := count - ties.size):
            break
    return mask.reshape(scores.shape)


def magnitude_bits(weights: NDArray[Any]) -> NDArray[Any]:
    """Integers that sort as the weights' magnitudes do, and are 0 for both zeros."""
    bits = weights.view(f"u{weights.itemsize}")
    magnitudes: NDArray[Any] = bits & (np.iinfo(bits.dtype).max >> 1)
    return magnitudes


def _magnitude(weights: NDArray[Any]) -> NDArray[Any]:
    require_finite(weights)
    return magnitude_bits(weights)


def _conductance(weights: NDArray[Any], plan: Plan) -> NDArray[np.float32]:
    rule = plan.rule
    scores: NDArray[np.float32] = gigachad_kernels.conductance(
        weights, block=rule.block, iterations=rule.iterations, beta=rule.beta, device=plan.device
    )
    return scores
