"""What a `config.json` says about positions, read as transformers reads it."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from gigachad.core.errors import BackendError

ELSEWHERE = "run it on the `transformers` backend, or on a server through the `openai` backend"
Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]
_NEEDED = {
    "default": (),
    "linear": ("factor",),
    "llama3": ("factor", "low_freq_factor", "high_freq_factor"),
}


class Rope(Struct, frozen=True):
    rope_type: str
    original_max_position_embeddings: Count
    rope_theta: Positive | None = None
    """Where it is not stated, each family has a default of its own."""
    factor: Positive = 1.0
    low_freq_factor: Positive = 1.0
    high_freq_factor: Positive = 1.0
    partial_rotary_factor: Positive = 1.0

    def frequencies(self, head_dim: int) -> NDArray[np.float64]:
        steps = np.arange(0, head_dim, 2) / head_dim
        frequencies: NDArray[np.float64] = (self.rope_theta or 10000.0) ** -steps
        if self.rope_type == "default":
            return frequencies
        slowed = frequencies / self.factor
        if self.rope_type == "linear":
            return slowed
        # Llama 3 slows only the waves that are long beside the original context.
        turns = self.original_max_position_embeddings * frequencies / (2 * np.pi)
        band = max(self.high_freq_factor - self.low_freq_factor, 1e-9)
        kept = np.clip((turns - self.low_freq_factor) / band, 0, 1)
        return np.asarray(kept * frequencies + (1 - kept) * slowed)


class Positions(Struct):
    """The keys that are read before a model's shape is."""

    max_position_embeddings: Count = 2048
    use_sliding_window: bool | None = None
    sliding_window: Annotated[int, Meta(ge=0)] | None = None
    rope_scaling: dict[str, Any] | None = None
    rope_parameters: dict[str, Any] | None = None


def without_nulls(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if value is not None}


def read_rope(config: dict[str, Any]) -> Rope:
    """transformers 5 saves `rope_parameters`. The older `rope_scaling` replaces it whole."""
    stated = msgspec.convert(config, Positions)
    given = stated.rope_scaling or stated.rope_parameters or {}
    kind = str(given.get("rope_type", given.get("type", "default")))
    if any(isinstance(value, dict) for value in given.values()):
        kind = "per-layer"
    if kind not in _NEEDED:
        raise BackendError(f"{kind!r} position scaling is not supported; {ELSEWHERE}")
    if missing := [name for name in _NEEDED[kind] if name not in given]:
        raise BackendError(f"{kind!r} position scaling needs {', '.join(missing)}")
    original = "original_max_position_embeddings"
    rope = config | given | {"rope_type": kind}
    rope[original] = config.get(original, given.get(original, stated.max_position_embeddings))
    return msgspec.convert(rope, Rope)
