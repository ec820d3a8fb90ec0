"""The rule on one CPU core, compiled by Numba and cached on disk.

A tile is copied into `work`, padded with zeros to whole lanes and groups, and stays there in
the L2 cache. An iteration reads it once: `GROUP` rows at a time go through all three steps while
they are in L1. The column step is only recorded, as scales that the next iteration applies.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from gigachad_kernels.lanes import LANES, larger, largest, load, multiply_add, repeat, store, total
from gigachad_kernels.rule import FLOAT32_SPAN, NOT_FINITE, PENDING, SETTLED

Floats = NDArray[np.floating[Any]]

GROUP = 8
_INFINITY_BITS = 0x7FF << 52
_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_EXP_REACH = 0.25  # Within this, the terms above give exp to float64's last digit.
_EXP_UNDERFLOW = 750.0
# Without Numba's runtime, slices cost no reference counts, and code that allocates cannot compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def _kernel[Function: Callable[..., Any]](function: Function) -> Function:
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # With nowhere to write, the kernel is compiled in each process instead.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast("Function", compiled)


def _step[Function: Callable[..., Any]](function: Function) -> Function:
    """Part of the kernel, inlined by LLVM."""
    # Python never calls it, and its wrappers would only lengthen the first compilation.
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiler = numba.njit(forceinline=True, **_OPTIONS, **wrappers)
    return cast("Function", compiler(function))


def work_size(rows: int, cols: int) -> int:
    """The floats needed for a padded tile, with its columns' and rows' sums and scales."""
    return (rows + GROUP + 3) * (cols + LANES) + rows + 2 * GROUP


@_step
def _ratio(top: Any, bottom: Any) -> Any:
    """A sum of zero has only zeros to scale, so any finite answer serves."""
    if isinstance(bottom, np.float32):
        return np.float32(top) / max(bottom, np.float32(1e-30))
    return top / max(bottom, 1e-300)


@_step
def _extremes(panel: Floats, top: int, left: int, rows: int, cols: int) -> tuple[int, int]:
    """The bits of the least magnitude above zero and of the greatest; NaN is greater than all."""
    least, peak = _INFINITY_BITS, 0
    for row in range(rows):
        line = panel[top + row][left : left + cols]
        for col in range(cols):
            bits: Any = np.float64(line[col]).view(np.int64)
            peak = max(peak, bits)
            least = min(least, bits if bits else _INFINITY_BITS)
    return least, peak


@_step
def _fill(line: Floats, value: float) -> None:
    for index in range(line.size):
        line[index] = value


@_step
def _budget(sums: Floats) -> None:
    whole = 0.0
    for index in range(sums.size):
        sums[index] = np.sqrt(sums[index])
        whole += sums[index]
    for index in range(sums.size):
        sums[index] = _ratio(sums[index], whole)


@_step
def _dot(tile: Floats, start: int, scales: Floats) -> Any:
    lanes = repeat(tile, 0)
    for col in range(0, scales.size, LANES):
        lanes = multiply_add((load(tile, start + col), load(scales, col), lanes))
    return total(lanes)


@_step
def _grow_gently(tile: Floats, start: int, scales: Floats, per_flow: Any, gain: float) -> Any:
    """The softmax step for a small gain, up to a factor that the row step absorbs.

    Exponents are centred on zero, where 24 exp(x) is a monic quartic to float32's precision.
    """
    slope = repeat(tile, per_flow) * gain
    lanes = repeat(tile, 0)
    for col in range(0, scales.size, LANES):
        flow = load(tile, start + col) * load(scales, col)
        x = multiply_add((flow, slope, -gain / 2))
        flow = flow * multiply_add((multiply_add((multiply_add((x + 4, x, 12)), x, 24)), x, 24))
        store(tile, start + col, flow)
        lanes = lanes + flow
    return total(lanes)


@_step
def _grow_steeply(tile: Floats, start: int, scales: Floats, per_flow: Any, gain: float) -> Any:
    """The softmax step for any gain. No exponent is above zero, so nothing overflows."""
    lanes = repeat(tile, 0)
    if gain > 0:
        for col in range(0, scales.size, LANES):
            lanes = larger((load(tile, start + col) * load(scales, col), lanes))
    peak = largest(lanes)
    squarings, shrink = 0, 1.0
    while min(abs(gain), _EXP_UNDERFLOW) * shrink > _EXP_REACH:
        squarings, shrink = squarings + 1, shrink / 2
    lanes = repeat(tile, 0)
    for col in range(0, scales.size, LANES):
        flow = load(tile, start + col) * load(scales, col)
        x = larger(((flow - peak) * per_flow * gain, -_EXP_UNDERFLOW)) * shrink
        growth = repeat(tile, 0)
        for term in _EXP_TERMS:
            growth = multiply_add((growth, x, term))
        for _ in range(squarings):
            growth = growth * growth
        store(tile, start + col, flow * growth)
        lanes = lanes + flow * growth
    return total(lanes)


@_step
def _scale_rows(flow: Floats, factors: Floats, sums: Floats) -> None:
    """Scale the first `GROUP` rows, and add them to the column sums."""
    for col in range(0, sums.size, LANES):
        lanes = repeat(flow, 0)
        for row in range(GROUP):
            scaled = load(flow, row * sums.size + col) * factors[row]
            store(flow, row * sums.size + col, scaled)
            lanes = lanes + scaled
        store(sums, col, load(sums, col) + lanes)


@_step
def _settle(
    work: Floats, rows: int, pitch: int, iterations: int, gain: float
) -> tuple[Floats, Any]:
    """Run the rule on the tile in `work`. Return the column scales still owed, and its total."""
    rest = work[rows * pitch :]
    scales, sums, col_budgets = rest[:pitch], rest[pitch : 2 * pitch], rest[2 * pitch : 3 * pitch]
    row_budgets, factors = rest[3 * pitch :][:rows], rest[3 * pitch + rows :][:GROUP]
    _fill(scales, 1)
    _fill(factors, 1)
    _fill(sums, 0)
    for row in range(rows):
        row_budgets[row] = _dot(work, row * pitch, scales)
    for first in range(0, rows, GROUP):
        _scale_rows(work[first * pitch :], factors, sums)
    for col in range(pitch):
        col_budgets[col] = sums[col]
    _budget(row_budgets)
    _budget(col_budgets)

    for _ in range(iterations):
        _fill(sums, 0)
        for first in range(0, rows, GROUP):
            # A loop for each step, so that one row's sum and division overlap the next row's.
            group, budgets = work[first * pitch :], row_budgets[first:]
            for row in range(GROUP):
                factors[row] = _ratio(1, _dot(group, row * pitch, scales))
            for row in range(GROUP):
                per_flow = factors[row]
                if isinstance(per_flow, np.float32):
                    grown = _grow_gently(group, row * pitch, scales, per_flow, gain)
                else:
                    grown = _grow_steeply(group, row * pitch, scales, per_flow, gain)
                factors[row] = _ratio(budgets[row], grown)
            _scale_rows(group, factors, sums)
        for col in range(pitch):
            scales[col] = _ratio(col_budgets[col], sums[col])

    return scales, _dot(sums, 0, scales)


@_kernel
def settle_tiles(
    panel: Floats,
    states: NDArray[np.uint8],
    work: Floats,
    block: int,
    iterations: int,
    gain: float,
) -> None:
    """Replace the magnitudes of each pending tile with conductances.

    A float32 `work` leaves pending those tiles whose magnitudes lie too far apart for it.
    """
    for tile in range(states.size):
        down, across = divmod(tile, states.shape[1])
        if states[down, across] != PENDING:
            continue
        top, left = down * block, across * block
        rows, cols = min(block, panel.shape[0] - top), min(block, panel.shape[1] - left)
        least_bits, peak_bits = _extremes(panel, top, left, rows, cols)
        if peak_bits >= _INFINITY_BITS:
            states[down, across] = NOT_FINITE
            return
        least, peak = np.int64(least_bits).view(np.float64), np.int64(peak_bits).view(np.float64)
        if work.itemsize == 4 and least / peak < FLOAT32_SPAN:
            continue
        states[down, across] = SETTLED
        if peak == 0:
            continue

        height, pitch = -(-rows // GROUP) * GROUP, -(-cols // LANES) * LANES
        root = 1 / np.sqrt(peak)  # 1 / peak overflows for a subnormal.
        for row in range(rows):
            weights, line = panel[top + row][left:], work[row * pitch :]
            for col in range(cols):
                line[col] = weights[col] * root * root
            _fill(line[cols:pitch], 0)
        _fill(work[rows * pitch : height * pitch], 0)
        scales, whole = _settle(work, height, pitch, iterations, gain)
        per_mean = _ratio(rows * cols, whole)
        for row in range(rows):
            weights, line = panel[top + row][left:], work[row * pitch :]
            for col in range(cols):
                weights[col] = line[col] * scales[col] * per_mean
