"""The pruning engine against the same rule in array operations, side by side in one run.

    python benchmarks/physarum.py [--side 2048] [--repeats 5] [--gpu-weights 6.5e9] [--json FILE]

CPU: `prune` on all cores against tests/physarum_reference.py, which uses one.
CUDA, where there is a GPU: `prune` against all tiles at once in CuPy operations, and then the time
for a 7B model's projection weights, already on the GPU. Compilation is left out; times are medians.
"""

import argparse
import json
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numba
import numpy as np

from gigachad.backends.cpu.builder import instruction_set
from gigachad_kernels import prune
from gigachad_kernels.cuda import why_unavailable

BLOCK = 256
REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "physarum_reference.py"))
Row = dict[str, Any]


def race(engine: Callable[[], Any], peer: Callable[[], Any], repeats: int) -> Row:
    """Each side returns its mask. They take turns, so that a change in load falls on both."""
    agreement = engine() == peer()
    agreed = float(agreement.mean())
    seconds: dict[Callable[[], Any], list[float]] = {engine: [], peer: []}
    for _ in range(repeats):
        for side, taken in seconds.items():
            start = time.perf_counter()
            side()
            taken.append(time.perf_counter() - start)
    ours, theirs = (agreement.size / statistics.median(seconds[side]) / 1e6 for side in seconds)
    rates = {"million_a_second": round(ours, 1), "peer_million_a_second": round(theirs, 1)}
    return rates | {"time_over_ours": round(ours / theirs, 2), "masks_agree": agreed}


def on_cpu(side: int, repeats: int) -> dict[str, Row]:
    weights = np.random.default_rng(0).standard_normal((side, side), np.float32)

    def case(matrix: Any, beta: float = 2.0) -> Row:
        # The reference is given float32, its fastest type, at no charge for the conversion.
        floats = matrix.astype(np.float32)
        return race(
            lambda: prune(matrix, beta=beta, device="cpu").mask,
            lambda: REFERENCE["killed"](floats, beta=beta),
            repeats,
        )

    return {
        "float32": case(weights),
        "bfloat16": case(weights.astype(ml_dtypes.bfloat16)),
        "beta 8, in float64": case(weights, beta=8.0),
    }


def batched(xp: Any, matrix: Any, iterations: int = 30, gain: float = 0.2) -> Any:
    """The rule on every tile at once, in the operations of `xp`, in place where it can be."""

    def ratio(top: Any, bottom: Any) -> Any:
        return top / xp.where(bottom > 0, bottom, xp.float32(1))

    down, across = matrix.shape[0] // BLOCK, matrix.shape[1] // BLOCK
    tiles = xp.abs(matrix).reshape(down, BLOCK, across, BLOCK).swapaxes(1, 2)
    flow = xp.ascontiguousarray(tiles).reshape(-1, BLOCK, BLOCK)
    roots = (xp.sqrt(flow.sum(axis, keepdims=True)) for axis in (2, 1))
    rows, cols = (ratio(root, root.sum((1, 2), keepdims=True)) for root in roots)
    for _ in range(iterations):
        flow *= xp.exp(flow * ratio(gain, flow.sum(2, keepdims=True)))
        flow *= ratio(rows, flow.sum(2, keepdims=True))
        flow *= ratio(cols, flow.sum(1, keepdims=True))
    mask = flow < 0.1 * flow.mean((1, 2), keepdims=True)
    return mask.reshape(down, across, BLOCK, BLOCK).swapaxes(1, 2).reshape(matrix.shape)


def on_gpu(repeats: int, model_weights: float) -> Row:
    import cupy

    def finished(mask: Any) -> Any:
        cupy.cuda.Device().synchronize()
        return mask

    shape = (18944, 3584)  # The gate and up projections of Qwen2.5-7B.
    matrix = cupy.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))
    row = race(
        lambda: finished(prune(matrix, device="cuda").mask),
        lambda: finished(batched(cupy, matrix)),
        repeats,
    )
    calls = max(1, round(model_weights / matrix.size))
    start = time.perf_counter()
    for _ in range(calls):
        finished(prune(matrix, device="cuda").mask)
    seconds = time.perf_counter() - start
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return row | {"card": name, "weights": calls * matrix.size, "seconds": round(seconds, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=2048, help="of the CPU's square matrix")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--gpu-weights", type=float, default=6.5e9)
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    found = {"side": arguments.side, "threads": numba.config.NUMBA_NUM_THREADS}
    found |= {"instruction_set": instruction_set()} | on_cpu(arguments.side, arguments.repeats)
    found["cuda"] = why_unavailable() or on_gpu(arguments.repeats, arguments.gpu_weights)
    print(text := json.dumps(found, indent=1))
    if arguments.json:
        arguments.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
