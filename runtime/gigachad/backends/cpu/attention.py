"""Attention over a prefix that the whole batch shares and a cache that each sequence owns.

A row's result must not depend on the batch, on padding or on the number of threads. ONNX Runtime's
matrix product changes its order of additions in four cases, and the layout avoids each:

- A single row takes another kernel, so there are always at least two query rows.
- Threads that split the columns change how the inner axis is cut, so values are kept in strips
  too narrow to split.
- Few columns let it take more of the inner axis at once, so scores are summed over at most
  `INNER` channels at a time.
- Padding could move a score to another lane of the softmax's sum, so the cache's length is a
  multiple of `CACHE_STEP`.

That layout copies the scores several times, which far into a long prompt is half of the work. A
prompt is always read alone, so there ONNX Runtime's own attention is safe, and is used instead.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gigachad.backends.cpu.architecture import Architecture, Floats
from gigachad.backends.cpu.builder import Builder

CACHE_STEP = 32
STATE = ("keys", "values", "prefix_keys", "prefix_values")
"""Each layer's inputs, which are named `STATE.LAYER`."""
STRIP = 16
INNER = 128
_UNSEEN = np.float32(-1e30)


class Forest(NamedTuple):
    """Sequences that branch, each in depth-first order. A token sees only its ancestors."""

    depths: NDArray[np.int64]
    """By slot and place, the token's position in its own branch."""
    ends: NDArray[np.int64]
    """Likewise, the place after its last descendant."""


def _strips(shape: Architecture) -> tuple[int, int]:
    width = math.gcd(shape.head_dim, STRIP)
    return shape.head_dim // width, width


def _query_rows(shape: Architecture) -> int:
    return max(shape.group, 2)


def cache_shapes(shape: Architecture, slots: int, length: int) -> list[tuple[int, ...]]:
    """One layer's keys and values. Positions run along the last axis but one."""
    strips, width = _strips(shape)
    heads = shape.num_key_value_heads
    return [(slots, heads, length, shape.head_dim), (slots, heads, strips, length, width)]


def as_prefix(keys: Floats, values: Floats, length: int) -> list[Floats]:
    """One layer of a one-slot cache, laid out to be shared."""
    return [keys[0, :, :length].transpose(0, 2, 1).copy(), values[0, :, :, :length].copy()]


def _waves(rope: int) -> tuple[str, str]:
    return f"cos{rope or ''}", f"sin{rope or ''}"


def declare_step(graph: Builder, shape: Architecture) -> None:
    for number in range(len(shape.ropes)):
        for name in _waves(number):
            graph.input(name, 3)
    graph.input("mask", 4)
    if shape.window:
        graph.input("window_mask", 4)
        graph.input("prefix_mask", 2)
    graph.input("alone", 0, np.bool_)
    for name in ("starts", "token_shape", "row_shape", "score_shape", "score_split", "mixed_shape"):
        graph.input(name, 1, np.int64)


def step_feeds(
    shape: Architecture,
    starts: NDArray[np.int64],
    tokens: int,
    length: int,
    prefix: int,
    *,
    alone: bool = False,
    forest: Forest | None = None,
) -> dict[str, NDArray[Any]]:
    """The inputs for adding `tokens` positions to each sequence, from its place in `starts`.

    `alone` promises one sequence, in a step that is the same whatever else is in the batch.
    """
    places = starts[:, None] + np.arange(tokens)
    keys = np.arange(-prefix if alone else 0, length)
    copies = 1 if alone else _query_rows(shape)
    queries = np.repeat(places, copies, axis=1)
    behind = queries[:, None, :, None] - keys
    visible = behind >= 0
    if forest:
        depths, ends = (part.take(keys, axis=1, mode="clip")[:, None, None] for part in forest)
        visible &= (keys < 0) | (queries[:, None, :, None] < ends)
        places = np.take_along_axis(forest.depths, places, axis=1)
        queries = np.repeat(places, copies, axis=1)
        behind = queries[:, None, :, None] - np.where(keys < 0, keys, depths)
    feeds: dict[str, NDArray[Any]] = {"mask": _mask(visible)}
    if shape.window:
        feeds["window_mask"] = _mask(visible & (behind < shape.window))
        feeds["prefix_mask"] = _mask(queries.reshape(-1, 1) - np.arange(-prefix, 0) < shape.window)
    for number, rope in enumerate(shape.ropes):
        angles = (places + prefix)[..., None] * rope.frequencies(shape.head_dim)
        cos, sin = _waves(number)
        feeds |= {cos: np.cos(angles).astype(np.float32), sin: np.sin(angles).astype(np.float32)}
    heads, rows = shape.num_key_value_heads, tokens * _query_rows(shape)
    strips, width = _strips(shape)
    return feeds | {
        "alone": np.array(alone),
        "starts": starts,
        "token_shape": np.array([len(starts), tokens, -1]),
        "row_shape": np.array([heads, -1, length]),
        "score_shape": np.array([heads, len(starts), rows, length]),
        "score_split": np.array([length, prefix]),
        "mixed_shape": np.array([heads, strips, len(starts), tokens, _query_rows(shape), width]),
    }


def _mask(visible: NDArray[np.bool_]) -> Floats:
    return np.where(visible, np.float32(0), _UNSEEN)


def attend(graph: Builder, shape: Architecture, layer: int, qkv: str, gains: Floats | None) -> str:
    """`gains` has a row for each query head and each key head, where those are normalised."""
    reach = shape.layers[layer]
    heads, group, size = shape.num_key_value_heads, shape.group, shape.head_dim
    strips, width = _strips(shape)
    op, reshape, transpose = graph.op, graph.reshape, graph.transpose

    qkv = op("Reshape", qkv, "token_shape")
    turned, value = graph.split(qkv, graph.ints(heads * (group + 1) * size, heads * size), 2)
    if gains is not None:
        ones = graph.constant(np.ones(size, np.float32))
        turned = reshape(turned, 0, 0, -1, size)
        turned = op("RMSNormalization", turned, ones, epsilon=shape.rms_norm_eps)
        turned = reshape(op("Mul", turned, graph.constant(gains)), 0, 0, -1)
    if reach.rope:
        waves = _waves(shape.ropes.index(reach.rope))
        turned = op("RotaryEmbedding", turned, *waves, num_heads=heads * (group + 1))
    query, key = graph.split(turned, graph.ints(heads * group * size, heads * size), 2)
    key = transpose(reshape(key, 0, 0, heads, size), 0, 2, 1, 3)
    value = transpose(reshape(value, 0, 0, heads, strips, width), 0, 2, 3, 1, 4)
    keys = _append(graph, graph.input(f"keys.{layer}", 4), key)
    values = _append(graph, graph.input(f"values.{layer}", 5), value)
    prefix = graph.input(f"prefix_keys.{layer}", 3), graph.input(f"prefix_values.{layer}", 4)
    return graph.either(
        "alone",
        partial(
            _attend_alone, graph, shape, query, keys, values, *prefix, slides=bool(reach.window)
        ),
        partial(
            _attend_in_batch, graph, shape, query, keys, values, *prefix, slides=bool(reach.window)
        ),
    )


def _attend_alone(
    graph: Builder,
    shape: Architecture,
    query: str,
    keys: str,
    values: str,
    prefix_keys: str,
    prefix_values: str,
    *,
    slides: bool,
) -> str:
    heads, size = shape.num_key_value_heads, shape.head_dim
    op, reshape, transpose = graph.op, graph.reshape, graph.transpose
    query = transpose(reshape(query, 0, 0, -1, size), 0, 2, 1, 3)
    prefix_keys = op("Unsqueeze", transpose(prefix_keys, 0, 2, 1), graph.ints(0))
    keys = op("Concat", prefix_keys, keys, axis=2)
    values = op("Concat", op("Unsqueeze", prefix_values, graph.ints(0)), values, axis=3)
    values = reshape(transpose(values, 0, 1, 3, 2, 4), 1, heads, -1, size)
    mask = "window_mask" if slides else "mask"
    mixed = op("Attention", query, keys, values, mask, scale=1.0)  # The query is scaled already.
    return reshape(transpose(mixed, 0, 2, 1, 3), -1, heads * shape.group * size)


def _attend_in_batch(
    graph: Builder,
    shape: Architecture,
    query: str,
    keys: str,
    values: str,
    prefix_keys: str,
    prefix_values: str,
    *,
    slides: bool,
) -> str:
    heads, group, size = shape.num_key_value_heads, shape.group, shape.head_dim
    op, reshape, transpose = graph.op, graph.reshape, graph.transpose
    query = reshape(query, 0, 0, heads, group, size)
    if group == 1:
        query = op("Concat", query, query, axis=3)
    query = reshape(transpose(query, 0, 2, 1, 3, 4), 0, 0, -1, size)
    own = _scores(graph, size, query, keys, transposed=False)
    own = op("Add", own, "window_mask" if slides else "mask")
    own = op("Reshape", transpose(own, 1, 0, 2, 3), "row_shape")
    query = reshape(transpose(query, 1, 0, 2, 3), heads, -1, size)
    shared = _scores(graph, size, query, prefix_keys, transposed=True)
    if slides:
        shared = op("Add", shared, "prefix_mask")

    weights = op("Softmax", op("Concat", own, shared, axis=-1), axis=-1)
    own, shared = graph.split(weights, "score_split", 2)
    own = op("Unsqueeze", transpose(op("Reshape", own, "score_shape"), 1, 0, 2, 3), graph.ints(2))
    own = transpose(op("MatMul", own, values), 1, 2, 0, 3, 4)
    shared = op("Unsqueeze", shared, graph.ints(1))
    shared = op("MatMul", shared, prefix_values)

    mixed = op("Add", op("Reshape", own, "mixed_shape"), op("Reshape", shared, "mixed_shape"))
    if group == 1:
        mixed = graph.split(mixed, graph.ints(1, 1), 2, axis=4)[0]
    return reshape(transpose(mixed, 2, 3, 0, 4, 1, 5), -1, heads * group * size)


def _scores(graph: Builder, size: int, query: str, keys: str, *, transposed: bool) -> str:
    """In `transposed` keys, positions run along the last axis."""
    product = partial(graph.op, "com.microsoft.FusedMatMul", transB=1)
    if transposed:
        product = partial(graph.op, "MatMul")
    if size <= INNER:
        return product(query, keys)
    widths = [min(INNER, size - start) for start in range(0, size, INNER)]
    queries = graph.split(query, graph.ints(*widths), len(widths))
    parts = graph.split(keys, graph.ints(*widths), len(widths), axis=-2 if transposed else -1)
    return graph.op("Sum", *map(product, queries, parts))


def _append(graph: Builder, cache: str, new: str) -> str:
    """The output is bound to the input's memory, so only the new positions are written."""
    updated = graph.op("TensorScatter", cache, new, "starts", name=f"{cache}.new", axis=-2)
    graph.output(updated)
    return updated
