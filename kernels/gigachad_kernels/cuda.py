"""The CUDA device: compiling and launching physarum.cu through CuPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module, resources
from typing import Any

import numpy as np

from gigachad_kernels.errors import DeviceError, NotFiniteError
from gigachad_kernels.rule import FLOAT32_SPAN, NOT_FINITE, PENDING, SETTLED, Rule

OPTIONS = ("--std=c++17",)
WARPS = 16
_BOOKKEEPING_LINES = 3 + WARPS  # Those before FLOW in physarum.cu.
_STATIC_SHARED_BYTES = 1024  # Room for block_max, and alignment.
_MAX_OVERFLOW_BYTES = 1 << 30
_FORMATS = {
    "bfloat16": ("unsigned short", 7),
    "float16": ("unsigned short", 10),
    "float32": ("unsigned int", 23),
    "float64": ("unsigned long long", 52),
}


def why_unavailable() -> str | None:
    """The reason that the kernel cannot run here, if there is one."""
    try:
        cupy = import_module("cupy")
    except ImportError:
        return "CuPy cannot be imported; install pytest-gigachad[cuda12] or [cuda13]"
    try:
        return None if cupy.cuda.runtime.getDeviceCount() else "CuPy finds no NVIDIA GPU"
    except RuntimeError as error:
        return f"CuPy finds no NVIDIA GPU ({error})"


def source(weights: str, precision: str, block: int) -> str:
    """The kernel for weights of one dtype, one arithmetic and one size of tile."""
    bits, mantissa = _FORMATS[weights]
    macros = {
        "REAL": "float" if precision == "float32" else "double",
        "BITS": bits,
        "MANTISSA": mantissa,
        "PER_LANE": _pitch(block) // 32,
        "WARPS": WARPS,
        "SPAN": FLOAT32_SPAN,
        "SETTLED": SETTLED,
        "PENDING": PENDING,
        "NOT_FINITE": NOT_FINITE,
    }
    text = resources.files("gigachad_kernels").joinpath("physarum.cu").read_text("utf-8")
    return "".join(f"#define {name} {value}\n" for name, value in macros.items()) + text


def conductance(matrix: Any, rule: Rule) -> Any:
    with _uploaded(matrix) as (cupy, bits):
        scores = cupy.empty(bits.shape, np.float32)
        _settle(cupy, bits, matrix.dtype.name, rule, (scores,) * 3, scoring=True)
        return cupy.asnumpy(scores) if isinstance(matrix, np.ndarray) else scores


def prune(matrix: Any, rule: Rule) -> tuple[Any, Any]:
    with _uploaded(matrix) as (cupy, bits):
        kept, mask = cupy.empty(bits.shape, bits.dtype), cupy.empty(bits.shape, np.bool_)
        _settle(cupy, bits, matrix.dtype.name, rule, (kept, mask, mask), scoring=False)
        if isinstance(matrix, np.ndarray):
            kept, mask = cupy.asnumpy(kept), cupy.asnumpy(mask)
        return kept.view(matrix.dtype), mask


def _pitch(block: int) -> int:
    return -(-block // 32) * 32


@contextmanager
def _uploaded(matrix: Any) -> Iterator[tuple[Any, Any]]:
    """CuPy and the matrix's bits, on the GPU that holds it or else on the current one."""
    cupy = import_module("cupy")
    try:
        with cupy.cuda.Device() if isinstance(matrix, np.ndarray) else matrix.device:
            yield cupy, cupy.ascontiguousarray(cupy.asarray(matrix.view(f"u{matrix.itemsize}")))
    except (RuntimeError, MemoryError, OSError, cupy.cuda.compiler.CompileException) as error:
        raise DeviceError(f"the CUDA kernel failed: {error}") from error


@cache
def _kernel(cupy: Any, weights: str, precision: str, block: int) -> Any:
    return cupy.RawKernel(source(weights, precision, block), "physarum", options=OPTIONS)


def _settle(
    cupy: Any, bits: Any, weights: str, rule: Rule, outputs: tuple[Any, ...], *, scoring: bool
) -> None:
    """`outputs` are the kernel's kept, mask and scores; any array stands in for an unused one."""
    rows, cols = bits.shape
    tiles = -(-rows // rule.block) * -(-cols // rule.block)
    states = cupy.full(tiles, PENDING, np.uint8)
    device = cupy.cuda.Device().attributes
    room = device["MaxSharedMemoryPerBlockOptin"] - _STATIC_SHARED_BYTES
    pitch, lines = _pitch(rule.block), _BOOKKEEPING_LINES + min(rows, rule.block)
    for precision in rule.precisions:
        line_bytes = pitch * np.dtype(precision).itemsize
        resident = min(lines, room // line_bytes)
        strip = max(1, lines - resident)
        # Blocks loop over tiles, so there are only as many as can run at once.
        at_once = device["MultiProcessorCount"] * min(4, max(1, room // (lines * line_bytes)))
        grid = min(tiles, at_once, max(1, _MAX_OVERFLOW_BYTES // (strip * line_bytes)))
        overflow = cupy.empty(grid * strip * pitch, precision)
        numbers = (
            *map(np.int64, (rows, cols)),
            *map(np.int32, (rule.block, resident, strip, rule.iterations)),
            np.float64(rule.gain),
            np.float32(rule.threshold),
            np.int32(scoring),
        )
        kernel = _kernel(cupy, weights, precision, pitch)
        kernel.max_dynamic_shared_size_bytes = room
        arguments = (bits, *outputs, states, overflow, *numbers)
        kernel((grid,), (32 * WARPS,), arguments, shared_mem=resident * line_bytes)
        if (worst := int(states.max())) == NOT_FINITE:
            raise NotFiniteError
        if worst == SETTLED:
            return
