"""What a Llama or Qwen2 `config.json` says about the model's shape."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gigachad.backends.checkpoint import read_json
from gigachad.backends.positions import USE_A_SERVER, Count, Positive, Rope, read_config
from gigachad.core.errors import BackendError

Floats = NDArray[np.float32]
_FAMILIES = ("llama", "qwen2")


class Architecture(msgspec.Struct, frozen=True):
    model_type: str
    vocab_size: Count
    hidden_size: Count
    intermediate_size: Count
    num_hidden_layers: Count
    num_attention_heads: Count
    num_key_value_heads: Count
    head_dim: Annotated[int, msgspec.Meta(gt=0, multiple_of=2)]
    rope: Rope
    context: int
    rms_norm_eps: Positive = 1e-6
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False

    def __post_init__(self) -> None:
        if self.num_attention_heads % self.num_key_value_heads:
            raise ValueError("num_attention_heads is not a multiple of num_key_value_heads")

    def has_bias(self, projection: str) -> bool:
        if self.model_type == "qwen2":
            return projection.endswith(("q_proj", "k_proj", "v_proj"))
        return self.attention_bias if "self_attn" in projection else self.mlp_bias

    @property
    def group(self) -> int:
        """Query heads for each key/value head."""
        return self.num_attention_heads // self.num_key_value_heads

    @property
    def cache_bytes_per_token(self) -> int:
        return 2 * 4 * self.num_hidden_layers * self.num_key_value_heads * self.head_dim

    def rope_frequencies(self) -> NDArray[np.float64]:
        rope, steps = self.rope, np.arange(0, self.head_dim, 2) / self.head_dim
        frequencies: NDArray[np.float64] = (rope.rope_theta or 10000.0) ** -steps
        if rope.rope_type == "default":
            return frequencies
        slowed = frequencies / rope.factor
        if rope.rope_type == "linear":
            return slowed
        # Llama 3 slows only the waves that are long beside the original context.
        turns = rope.original_max_position_embeddings * frequencies / (2 * np.pi)
        band = max(rope.high_freq_factor - rope.low_freq_factor, 1e-9)
        kept = np.clip((turns - rope.low_freq_factor) / band, 0, 1)
        return np.asarray(kept * frequencies + (1 - kept) * slowed)


def read_architecture(folder: Path) -> Architecture:
    path = folder / "config.json"
    if unsupported := _unsupported(read_json(path)):
        raise BackendError(f"{path}: the cpu backend cannot run {unsupported}; {USE_A_SERVER}")
    config = read_config(folder)
    try:
        heads = config["num_attention_heads"]
        defaults = {"num_key_value_heads": heads, "head_dim": config["hidden_size"] // heads}
        return msgspec.convert(defaults | config, Architecture)
    except KeyError as error:
        raise BackendError(f"{path}: {error} is missing") from None
    except (msgspec.ValidationError, TypeError, ZeroDivisionError) as error:
        raise BackendError(f"{path}: {error}") from None


def _unsupported(config: dict[str, Any]) -> str | None:
    if (family := config.get("model_type")) not in _FAMILIES:
        names = config.get("architectures") or "(unnamed)"
        return f"the {family!r} architecture {names}, only Llama and Qwen2"
    if config.get("quantization_config"):
        return "weights that are already quantised"
    if (activation := config.get("hidden_act") or "silu") != "silu":
        return f"the {activation!r} activation"
    return None
