"""The forward pass of every family, as an ONNX graph."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gigachad.backends.cpu import attention, lora
from gigachad.backends.cpu.architecture import Architecture, Floats
from gigachad.backends.cpu.builder import Builder
from gigachad.backends.cpu.projections import Part, projections_of
from gigachad.backends.cpu.quantise import project
from gigachad.backends.cpu.weights import Weights
from gigachad.core.errors import BackendError
from gigachad.core.model import Precision

GRAPH_NAME = "model.onnx"
EMBEDDINGS_NAME = "embeddings.npy"
# The first positions soak up attention, and their activations are like no others.
_ATYPICAL_ROWS = 4


class _Layer:
    def __init__(self, weights: Weights, shape: Architecture, index: int) -> None:
        self._weights, self._shape, self._index = weights, shape, index
        self._prefix = f"model.layers.{index}"
        self._linears = {
            name: (self._weight(parts), np.hstack(list(map(self._bias, parts))))
            for name, parts in projections_of(shape, index).items()
        }
        self._head_gains: Floats | None = None
        if shape.family.head_norms:
            of_query, of_key = (
                _gain(weights, shape, f"{self._prefix}.self_attn.{name}_norm", shape.head_dim)
                for name in "qk"
            )
            self._head_gains = np.stack(
                [of_query * shape.query_pre_attn_scalar**-0.5] * shape.num_attention_heads
                + [of_key] * shape.num_key_value_heads
            )

    def _weight(self, parts: list[Part]) -> Floats:
        stacked = np.empty((sum(part.outputs for part in parts), parts[0].inputs), np.float32)
        rest = stacked
        for part in parts:
            own, rest = rest[: part.outputs], rest[part.outputs :]
            np.multiply(self._weights.read(f"{part.module}.weight", own.shape), part.scale, out=own)
        return stacked

    def _bias(self, part: Part) -> Floats:
        name = f"{part.module}.bias"
        if name not in self._weights.names:
            return np.zeros(part.outputs, np.float32)
        if not self._shape.has_bias(part.module):
            raise BackendError(
                f"{self._weights.folder}: the weights hold {name}, but config.json"
                " declares no such bias"
            )
        return self._weights.read(name, (part.outputs,)) * np.float32(part.scale)

    def add_to(
        self,
        graph: Builder,
        hidden: str,
        precision: Precision,
        samples: dict[str, Floats],
        *,
        adaptable: bool = False,
    ) -> tuple[str, dict[str, str]]:
        """Return the layer's output, and the input of each projection."""
        taps: dict[str, str] = {}

        def linear(name: str, rows: str) -> str:
            taps[name] = rows
            weight, bias = self._linears[name]
            product = project(graph, rows, weight, precision, samples.get(name))
            if adaptable:
                product = graph.op("Add", product, lora.change(graph, rows, self._index, name))
            return graph.op("Add", product, graph.constant(bias)) if bias.any() else product

        def norm(name: str, rows: str) -> str:
            return _norm(graph, self._weights, self._shape, f"{self._prefix}.{name}", rows)

        def add(hidden: str, change: str, its_norm: str) -> str:
            return graph.op("Add", hidden, norm(its_norm, change) if after else change)

        after = self._shape.family.output_norms
        qkv = linear("qkv", norm("input_layernorm", hidden))
        attended = attention.attend(graph, self._shape, self._index, qkv, self._head_gains)
        hidden = add(hidden, linear("out", attended), "post_attention_layernorm")
        before_mlp = "pre_feedforward_layernorm" if after else "post_attention_layernorm"
        both = linear("gate_up", norm(before_mlp, hidden))
        gate, up = graph.split(both, graph.ints(*[self._shape.intermediate_size] * 2), 2)
        gated = graph.op("Mul", _activate(graph, self._shape.family.activation, gate), up)
        return add(hidden, linear("down", gated), "post_feedforward_layernorm"), taps

    def observe(self, hidden: Floats) -> tuple[Floats, dict[str, Floats]]:
        """Run this layer alone in fp32: its output, and what each projection was given."""
        graph = Builder()
        attention.declare_step(graph, self._shape)
        result, taps = self.add_to(graph, graph.input("hidden", 2), "fp32", {})
        for value in (*taps.values(), result):
            graph.output(value)
        length = len(hidden) + -len(hidden) % attention.CACHE_STEP
        cache = [np.zeros(s, np.float32) for s in attention.cache_shapes(self._shape, 1, length)]
        names = [f"{name}.{self._index}" for name in attention.STATE]
        feeds = dict(zip(names, [*cache, *attention.as_prefix(cache[0], cache[1], 0)], strict=True))
        feeds |= attention.step_feeds(self._shape, np.zeros(1, np.int64), len(hidden), length, 0)
        *_, qkv, out, gate_up, down, following = graph.run(feeds | {"hidden": hidden})
        seen = (rows[_ATYPICAL_ROWS:] for rows in (qkv, out, gate_up, down))
        return following, dict(zip(taps, seen, strict=True))


def _activate(graph: Builder, activation: str, rows: str) -> str:
    if activation == "silu":
        return graph.op("com.microsoft.QuickGelu", rows, alpha=1.0)
    # GELU's tanh form, a step at a time, so that no element rounds by its place in the batch.
    linear, cubic = (
        graph.constant(np.array(math.sqrt(8 / math.pi) * factor, np.float32))
        for factor in (1, 0.044715)
    )
    slope = graph.op("Add", graph.op("Mul", graph.op("Mul", rows, rows), cubic), linear)
    return graph.op("Mul", rows, graph.op("Sigmoid", graph.op("Mul", rows, slope)))


def _gain(weights: Weights, shape: Architecture, name: str, size: int) -> Floats:
    return weights.read(f"{name}.weight", (size,)) + np.float32(shape.family.gain_offset)


def _norm(graph: Builder, weights: Weights, shape: Architecture, name: str, rows: str) -> str:
    gain = graph.constant(_gain(weights, shape, name, shape.hidden_size))
    return graph.op("RMSNormalization", rows, gain, epsilon=shape.rms_norm_eps)


def check_weights(weights: Weights, shape: Architecture) -> None:
    """Reading the last layer shows, at little cost, whether they are what the config describes."""
    _Layer(weights, shape, shape.num_hidden_layers - 1)


def write_graph(
    folder: Path,
    weights: Weights,
    shape: Architecture,
    precision: Precision,
    sample_ids: list[int],
    report: Callable[[int], None],
    *,
    adaptable: bool,
) -> None:
    """Convert a layer at a time. `sample_ids` is ordinary text, to see typical activations on."""
    table_shape = (shape.vocab_size, shape.hidden_size)
    tables = ["model.embed_tokens.weight", "lm_head.weight"]
    if shape.tie_word_embeddings:  # Either may be the one that was saved.
        tables = [name for name in tables if name in weights.names] or tables
    embeddings = weights.read(tables[0], table_shape)
    if shape.family.scales_embeddings:
        embeddings *= shape.hidden_size**0.5
    np.save(folder / EMBEDDINGS_NAME, embeddings)
    sample = embeddings[sample_ids]
    del embeddings

    with (folder / "weights.bin").open("wb") as data:
        graph = Builder(data)
        attention.declare_step(graph, shape)
        hidden = graph.input("hidden", 2)
        for index in range(shape.num_hidden_layers):
            report(index)
            layer = _Layer(weights, shape, index)
            sample, seen = (sample, {}) if precision == "fp32" else layer.observe(sample)
            hidden, _ = layer.add_to(graph, hidden, precision, seen, adaptable=adaptable)

        hidden = graph.op("Gather", hidden, graph.input("wanted", 1, np.int64))
        hidden = _norm(graph, weights, shape, "model.norm", hidden)
        sample = sample[_ATYPICAL_ROWS:]
        sample /= np.sqrt(np.mean(sample**2, axis=1, keepdims=True) + shape.rms_norm_eps)
        sample *= _gain(weights, shape, "model.norm", shape.hidden_size)
        head = weights.read(tables[-1], table_shape)
        # Errors in the head reach the logits undamped, so it never goes below 8 bits.
        logits = project(graph, hidden, head, "fp32" if precision == "fp32" else "int8", sample)
        graph.output(graph.rename(logits, "logits"))
    (folder / GRAPH_NAME).write_bytes(graph.serialise())
