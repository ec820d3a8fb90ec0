"""Which of a checkpoint's matrices make up each product of a layer."""

from typing import NamedTuple

from gigachad.backends.cpu.architecture import Architecture


class Part(NamedTuple):
    module: str
    outputs: int
    inputs: int
    scale: float = 1.0


def projections_of(shape: Architecture, layer: int) -> dict[str, list[Part]]:
    """Matrices that read the same rows are stacked into one."""
    attention, mlp = (f"model.layers.{layer}.{name}" for name in ("self_attn", "mlp"))
    hidden, inner = shape.hidden_size, shape.intermediate_size
    queries = shape.num_attention_heads * shape.head_dim
    keys = shape.num_key_value_heads * shape.head_dim
    # A norm over each head would undo the scale, so there it goes into the norm's gains.
    scale = 1.0 if shape.family.head_norms else shape.query_pre_attn_scalar**-0.5
    return {
        "qkv": [
            Part(f"{attention}.q_proj", queries, hidden, scale),
            *(Part(f"{attention}.{name}_proj", keys, hidden) for name in "kv"),
        ],
        "out": [Part(f"{attention}.o_proj", hidden, queries)],
        "gate_up": [Part(f"{mlp}.{name}_proj", inner, hidden) for name in ("gate", "up")],
        "down": [Part(f"{mlp}.down_proj", hidden, inner)],
    }
