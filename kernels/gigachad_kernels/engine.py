"""The public functions: checking a matrix, choosing a device and returning the caller's kind."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from gigachad_kernels import cuda
from gigachad_kernels.errors import DeviceError, InputError, NotFiniteError
from gigachad_kernels.rule import Rule

Array = Any  # NumPy's or CuPy's.

_FLOATS = ("bfloat16", "float16", "float32", "float64")
_EXTRA = "install the `prune` extra: pip install 'pytest-gigachad[prune]'"


@dataclass(frozen=True, slots=True, eq=False)
class Pruned:
    """The weights with zeros in place, a mask that is true where killed, and its count."""

    weights: Array
    mask: Array
    killed: int
    device: str


def choose_device(device: str = "auto") -> str:
    """Resolve `auto` to the GPU where there is one. A device that cannot run is an error."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {device!r}")
    if device != "cpu":
        if not (reason := cuda.why_unavailable()):
            return "cuda"
        if device == "cuda":
            raise DeviceError(f"device 'cuda' is not available: {reason}")
    if find_spec("numba") is None:
        raise DeviceError(f"pruning on the CPU needs Numba; {_EXTRA}")
    return "cpu"


def prune(
    matrix: Array,
    *,
    block: int = 256,
    iterations: int = 30,
    beta: float = 2.0,
    threshold: float = 0.1,
    device: str = "auto",
) -> Pruned:
    """Zero the weights whose conductance ends below `threshold` times their tile's mean.

    The input is not changed. The result's arrays are of its library, and survivors keep their bits.
    """
    library, matrix = _checked(matrix)
    rule = Rule(block, iterations, beta, threshold).fitted(*matrix.shape)
    device = choose_device(device)
    if not matrix.size:
        return Pruned(matrix.copy(), library.empty(matrix.shape, np.bool_), 0, device)
    with _on_device(library, matrix, device) as (backend, floats):
        weights, mask = map(library.asarray, backend.prune(floats, rule))
    if weights.dtype != matrix.dtype:
        weights = matrix.copy()
        weights[mask] = 0
    return Pruned(weights, mask, int(library.count_nonzero(mask)), device)


def conductance(
    matrix: Array,
    *,
    block: int = 256,
    iterations: int = 30,
    beta: float = 2.0,
    device: str = "auto",
) -> Array:
    """Each weight's final conductance as float32, in units of its tile's mean."""
    library, matrix = _checked(matrix)
    rule = Rule(block, iterations, beta).fitted(*matrix.shape)
    device = choose_device(device)
    if not matrix.size:
        return library.empty(matrix.shape, np.float32)
    with _on_device(library, matrix, device) as (backend, floats):
        return library.asarray(backend.conductance(floats, rule))


def require_finite(matrix: Array) -> None:
    """Refuse a NumPy matrix that holds NaN or infinity, and name the first."""
    with np.errstate(invalid="ignore"):
        finite = np.isfinite(matrix)
    if not finite.all():
        row, col = np.unravel_index(finite.argmin(), matrix.shape)
        raise NotFiniteError(
            f"the weight at row {row}, column {col} is {matrix[row, col]}; "
            "NaN and infinity cannot be pruned"
        ) from None


def _checked(matrix: Array) -> tuple[Any, Array]:
    cupy = sys.modules.get("cupy")
    library = cupy if cupy and isinstance(matrix, cupy.ndarray) else np
    try:
        matrix = library.asarray(matrix)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected a matrix: {error}") from None
    if matrix.ndim != 2:
        raise InputError(f"expected a matrix of 2 dimensions, not shape {matrix.shape}")
    if matrix.dtype.name not in _FLOATS and matrix.dtype.kind not in "iu":
        raise InputError(f"expected integers or {', '.join(_FLOATS)}, not {matrix.dtype}")
    return library, matrix


@contextmanager
def _on_device(library: Any, matrix: Array, device: str) -> Iterator[tuple[Any, Array]]:
    """The device's module, and the matrix as floats that it can read."""
    to_host = np.asarray if library is np else library.asnumpy
    if matrix.dtype.name not in _FLOATS or not matrix.dtype.isnative:
        matrix = matrix.astype(np.float64)
    try:
        if device == "cuda":
            yield cuda, matrix
        else:
            yield _cpu(), to_host(matrix)
    except NotFiniteError:
        require_finite(to_host(matrix))
        raise


def _cpu() -> Any:
    """Importing Numba is slow, and a GPU has no use for it."""
    try:
        return import_module("gigachad_kernels.cpu")
    except ImportError as error:  # Such as a Numba that is older than the installed NumPy allows.
        raise DeviceError(f"Numba does not load ({error}); {_EXTRA}") from None
