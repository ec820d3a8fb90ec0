"""The DeBERTa-v3 encoder as an ONNX graph, for a batch of sequences of one length."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from gigachad.backends.checkpoint import read_json
from gigachad.backends.cpu.architecture import Floats
from gigachad.backends.cpu.builder import Builder
from gigachad.backends.cpu.quantise import project
from gigachad.backends.cpu.weights import Tensors
from gigachad.core.errors import BackendError
from gigachad.core.model import Precision

GRAPH_NAME = "model.onnx"
Feeds = dict[str, NDArray[Any]]


class Shape(msgspec.Struct, frozen=True):
    """config.json. A `Literal` is a setting of which the graph implements one value."""

    model_type: Literal["deberta-v2"]
    relative_attention: Literal[True]
    share_att_key: Literal[True]
    position_biased_input: Literal[False]
    norm_rel_ebd: Literal["layer_norm"]
    hidden_act: Literal["gelu"]
    pooler_hidden_act: Literal["gelu"]
    type_vocab_size: Literal[0]
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    position_buckets: int
    layer_norm_eps: float
    id2label: dict[int, str]
    max_relative_positions: Literal[-1] = -1
    conv_kernel_size: Literal[0] = 0

    @classmethod
    def read(cls, folder: Path) -> "Shape":
        try:
            return msgspec.convert(read_json(folder / "config.json"), cls, str_keys=True)
        except msgspec.ValidationError as error:
            raise BackendError(f"{folder}: not a DeBERTa-v3 classifier: {error}") from None


def position_feeds(shape: Shape, batch: int, length: int) -> Feeds:
    """Which rows of the table of distances this length needs, and which each pair of tokens."""
    distance = np.arange(length)[:, None] - np.arange(length)
    exact = shape.position_buckets // 2
    far = np.log(np.maximum(np.abs(distance), exact) / exact)
    far = np.ceil(far / np.log((shape.max_position_embeddings - 1) / exact) * (exact - 1)) + exact
    bucket = np.where(np.abs(distance) <= exact, distance, far * np.sign(distance))
    rows = np.clip(bucket + shape.position_buckets, 0, 2 * shape.position_buckets - 1)
    rows = rows.astype(np.int64)
    first, last = rows.min(), rows.max()
    every = (batch, shape.num_attention_heads, length, length)
    return {
        "first": np.array([first]),
        "end": np.array([last + 1]),
        "by_query": np.ascontiguousarray(np.broadcast_to(rows - first, every)),
        "by_key": np.ascontiguousarray(np.broadcast_to(rows.T - first, every)),
        "heads": np.array([batch, length, shape.num_attention_heads, -1], np.int64),
    }


class _Encoder:
    """Adds the model's parts to one graph. Values are rows, one for each token of the batch."""

    def __init__(self, graph: Builder, weights: Tensors, shape: Shape) -> None:
        self.graph, self._weights, self._shape = graph, weights, shape
        self.taps: dict[str, str] = {}
        """The input of each projection."""
        ranks = {"first": 1, "end": 1, "by_query": 4, "by_key": 4, "heads": 1}
        for name, rank in ranks.items():
            graph.input(name, rank, np.int64)

    def _read(self, name: str) -> tuple[Floats, Floats]:
        return self._weights.read(f"{name}.weight"), self._weights.read(f"{name}.bias")

    def norm(self, name: str, rows: str) -> str:
        gain, bias = map(self.graph.constant, self._read(f"deberta.{name}.LayerNorm"))
        epsilon = self._shape.layer_norm_eps
        return self.graph.op("LayerNormalization", rows, gain, bias, epsilon=epsilon)

    def layer(self, index: int, hidden: str, precision: Precision, seen: dict[str, Floats]) -> str:
        graph, prefix, size = self.graph, f"encoder.layer.{index}", self._shape.hidden_size

        def linear(name: str, rows: str, both: tuple[Floats, Floats] | None = None) -> str:
            self.taps[name] = rows
            weight, bias = both or self._read(f"deberta.{prefix}.{name}.dense")
            product = project(graph, rows, weight, precision, seen.get(name))
            return graph.op("Add", product, graph.constant(bias))

        query, key, value = (
            self._read(f"deberta.{prefix}.attention.self.{name}_proj")
            for name in ("query", "key", "value")
        )
        # A score is the sum of three products, each of which has one query in it.
        scale = np.float32((3 * size / self._shape.num_attention_heads) ** -0.5)
        query = query[0] * scale, query[1] * scale
        weight, bias = map(np.concatenate, zip(query, key, value, strict=True))
        parts = graph.split(linear("qkv", hidden, (weight, bias)), graph.ints(*[size] * 3), 3)
        attended = self._attend(parts, self._distances(*query), self._distances(*key))
        hidden = graph.op("Add", hidden, linear("attention.output", attended))
        hidden = self.norm(f"{prefix}.attention.output", hidden)
        inner = graph.op("Gelu", linear("intermediate", hidden))
        return self.norm(f"{prefix}.output", graph.op("Add", hidden, linear("output", inner)))

    def _distances(self, weight: Floats, bias: Floats) -> str:
        """The table of distances, projected here once, where transformers does it at each call."""
        table = self._weights.read("deberta.encoder.rel_embeddings.weight").astype(np.float64)
        gain, shift = self._read("deberta.encoder.LayerNorm")
        table -= table.mean(1, keepdims=True)
        table /= np.sqrt(table.var(1, keepdims=True) + self._shape.layer_norm_eps)
        table = (table * gain + shift) @ weight.T + bias
        by_head = table.reshape(len(table), self._shape.num_attention_heads, -1).transpose(1, 2, 0)
        whole = self.graph.constant(by_head.astype(np.float32))
        return self.graph.op("Slice", whole, "first", "end", self.graph.ints(2))

    def _attend(self, parts: list[str], distance_queries: str, distance_keys: str) -> str:
        graph = self.graph
        query, key, value = (
            graph.transpose(graph.op("Reshape", part, "heads"), 0, 2, 1, 3) for part in parts
        )

        def by_distance(rows: str, table: str, index: str) -> str:
            return graph.op("GatherElements", graph.op("MatMul", rows, table), index, axis=3)

        scores = graph.op("com.microsoft.FusedMatMul", query, key, transB=1)
        scores = graph.op("Add", scores, by_distance(query, distance_keys, "by_query"))
        from_keys = graph.transpose(by_distance(key, distance_queries, "by_key"), 0, 1, 3, 2)
        shares = graph.op("Softmax", graph.op("Add", scores, from_keys))
        attended = graph.transpose(graph.op("MatMul", shares, value), 0, 2, 1, 3)
        return graph.reshape(attended, -1, self._shape.hidden_size)

    def first_tokens(self, hidden: str) -> str:
        by_sequence = self.graph.op("Reshape", hidden, "heads")
        first = self.graph.op("Gather", by_sequence, self.graph.ints(0), axis=1)
        return self.graph.reshape(first, 0, -1)


class Head:
    """Outside the graph, where a lone row would take a kernel that rounds differently."""

    def __init__(self, weights: Tensors) -> None:
        self._pooler, self._classifier = (
            [weights.read(f"{name}.{part}").astype(np.float64) for part in ("weight", "bias")]
            for name in ("pooler.dense", "classifier")
        )

    def probabilities(self, first_token: Floats) -> list[float]:
        def linear(row: Any, weight: Any, bias: Any) -> Any:
            return np.einsum("ij,j->i", weight, row) + bias  # BLAS would start threads of its own.

        pooled = linear(first_token.astype(np.float64), *self._pooler).tolist()
        logits = linear([x * (1 + math.erf(x / 2**0.5)) / 2 for x in pooled], *self._classifier)
        odds = np.exp(logits - logits.max())
        return [float(share) for share in odds / odds.sum()]


def write_graph(
    folder: Path,
    weights: Tensors,
    shape: Shape,
    precision: Precision,
    sample: Floats,
    report: Callable[[int], None],
) -> None:
    """Convert a layer at a time. `sample` is an embedded batch, to see typical activations on."""
    positions = position_feeds(shape, *sample.shape[:2])
    sample = sample.reshape(-1, shape.hidden_size)

    def add_layer(
        encoder: _Encoder, index: int, hidden: str, precision: Precision, seen: dict[str, Floats]
    ) -> str:
        hidden = hidden if index else encoder.norm("embeddings", hidden)
        return encoder.layer(index, hidden, precision, seen)

    with (folder / "weights.bin").open("wb") as data:
        encoder = _Encoder(Builder(data), weights, shape)
        hidden = encoder.graph.input("hidden", 2)
        for index in range(shape.num_hidden_layers):
            report(index)
            alone = _Encoder(Builder(), weights, shape)
            result = add_layer(alone, index, alone.graph.input("hidden", 2), "fp32", {})
            for value in (result, *alone.taps.values()):
                alone.graph.output(alone.graph.op("Identity", value))
            sample, *seen = alone.graph.run(positions | {"hidden": sample})
            typical = dict(zip(alone.taps, seen, strict=True))
            hidden = add_layer(encoder, index, hidden, precision, typical)
        encoder.graph.output(encoder.first_tokens(hidden))
    (folder / GRAPH_NAME).write_bytes(encoder.graph.serialise())
