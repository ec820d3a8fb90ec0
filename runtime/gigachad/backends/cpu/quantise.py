"""Projections in each precision.

The fastest integer kernel has one scale for a whole row of activations, which a few outlier
channels would use up. So each channel is first scaled to balance activations against weights, then
runs of channels are mixed by a rotation. The weights get the inverse of both, which leaves the
product as it was and makes both sides close to Gaussian.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gigachad.backends.cpu.architecture import Floats
from gigachad.backends.cpu.builder import Builder
from gigachad.core.model import Precision

Doubles = NDArray[np.float64]
_MIX_WIDTH = 64
_INT4_BLOCK = 32
_CHUNK_ROWS = 64


@cache
def signed_weights_are_exact() -> bool:
    """x86 without VNNI adds pairs of unsigned-by-signed products in 16 bits, which saturates."""
    graph = Builder()
    weights = graph.constant(np.full((16, 16), 127, np.int8))
    product = graph.op("MatMulInteger", graph.input("x", 2, np.uint8), weights)
    graph.output(graph.op("Cast", product, to=1))
    return bool((graph.run({"x": np.full((4, 16), 255, np.uint8)})[0] == 16 * 127 * 255).all())


def project(
    graph: Builder, rows: str, weight: Floats, precision: Precision, sample: Floats | None = None
) -> str:
    """`rows @ weight.T`. `sample` holds typical rows, from which the channels are balanced."""
    if precision == "fp32" or sample is None:
        if graph.is_fed:  # For one product, turning the weights over would be most of the work.
            return graph.op("Gemm", rows, graph.constant(weight), transB=1)
        return graph.op("MatMul", rows, graph.constant(weight.T))
    inputs = weight.shape[1]
    balance = _balance(weight, sample)
    mixer = _mixer(math.gcd(inputs, _MIX_WIDTH))
    rows = graph.op("Mul", rows, graph.constant((1 / balance).astype(np.float32)))
    rows = graph.reshape(rows, -1, len(mixer))
    rows = graph.op("MatMul", rows, graph.constant(mixer.astype(np.float32)))
    rows = graph.reshape(rows, -1, inputs)
    quantised = _int4 if precision == "int4" else _int8
    return quantised(graph, rows, _mixed(weight, balance, mixer))


def _mixed(weight: Floats, balance: Doubles, mixer: Doubles) -> Iterator[Floats]:
    """A few rows at a time, which stay in the processor's cache until they are rounded."""
    for start in range(0, len(weight), _CHUNK_ROWS):
        # In float64, so that the rounded weights do not depend on the machine's BLAS.
        chunk = weight[start : start + _CHUNK_ROWS] * balance
        yield (chunk.reshape(-1, len(mixer)) @ mixer).astype(np.float32).reshape(chunk.shape)


def _balance(weight: Floats, sample: Floats) -> Doubles:
    def energy(rows: Floats) -> Doubles:
        # The floor keeps a channel that the sample left quiet from being trusted to stay so.
        mean = np.einsum("ij,ij->j", rows, rows, dtype=np.float64) / len(rows)
        return np.asarray(mean + 0.1 * np.median(mean) + 1e-30)

    # Coarse steps hide last-bit differences between machines.
    return np.asarray(2 ** (np.round(np.log2(energy(sample) / energy(weight))) / 4))


def _mixer(size: int) -> Doubles:
    """A Hadamard matrix with its signs scrambled, so that a constant run is spread too."""
    index = np.arange(size)
    signs = np.bitwise_count(index[:, None] & index) + (index**3 % 67 % 2)[:, None]
    return np.asarray((-1.0) ** signs / math.sqrt(size))


def _int8_columns(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(np.abs(weight).max(axis=1), 1e-30) / np.float32(127)
    weight /= scales[:, None]
    return np.ascontiguousarray(np.rint(weight, out=weight).astype(np.int8).T), scales


def _int8(graph: Builder, rows: str, chunks: Iterator[Floats]) -> str:
    codes, scales = map(np.hstack, zip(*map(_int8_columns, chunks), strict=True))
    middle = graph.constant(np.array(128, np.uint8))
    signed = signed_weights_are_exact()
    stored = graph.constant(codes if signed else codes.view(np.uint8) ^ np.uint8(128))

    # Each row has a scale of its own, so no row depends on its neighbours in the batch.
    peak = graph.op("ReduceMax", graph.op("Abs", rows), graph.ints(1))
    peak = graph.op("Add", peak, graph.constant(np.array(1e-30, np.float32)))
    step = graph.constant(np.array(1 / 127, np.float32))
    small = graph.op("QuantizeLinear", graph.op("Div", rows, peak), step, middle)
    product = graph.op(
        "com.microsoft.MatMulIntegerToFloat",
        small,
        stored,
        step,
        graph.constant(scales),
        middle,
        "" if signed else middle,
    )
    return graph.op("Mul", product, peak)


def _int4(graph: Builder, rows: str, chunks: Iterator[Floats]) -> str:
    weight = np.vstack(list(chunks))
    outputs, inputs = weight.shape
    blocks = np.pad(weight, ((0, 0), (0, -inputs % _INT4_BLOCK))).reshape(outputs, -1, _INT4_BLOCK)
    # The largest weight takes the code -8, whatever its sign, so that all 16 codes are used.
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1) / -8
    codes = np.clip(np.rint(blocks / np.where(scales == 0, 1, scales)) + 8, 0, 15).astype(np.uint8)
    # On AVX2 a lone row takes a kernel that rounds differently, and threads take 128 rows at a
    # time. An even number of rows never leaves one alone.
    count = graph.op("Shape", rows, end=1)
    padding = graph.op("Mul", graph.op("Mod", count, graph.ints(2)), graph.ints(0, 0, 1, 0))
    product = graph.op(
        "com.microsoft.MatMulNBits",
        graph.op("Pad", rows, padding),
        graph.constant(codes[..., 0::2] | codes[..., 1::2] << 4),
        graph.constant(scales.reshape(-1)),
        K=inputs,
        N=outputs,
        bits=4,
        block_size=_INT4_BLOCK,
        accuracy_level=4,
    )
    return graph.op("Slice", product, graph.ints(0), count)
