"""What a `config.json` says about the model's shape."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from gigachad.backends.checkpoint import read_json
from gigachad.backends.cpu.families import FAMILIES, Config, Family
from gigachad.backends.positions import (
    ELSEWHERE,
    Count,
    Positions,
    Positive,
    Rope,
    read_rope,
    without_nulls,
)
from gigachad.core.errors import BackendError

Floats = NDArray[np.float32]
_UNSUPPORTED = {
    "quantization_config": "weights that are already quantised",
    "attn_logit_softcapping": "capped attention scores",
    "final_logit_softcapping": "capped logits",
    "use_bidirectional_attention": "bidirectional attention",
}
_MOST_LAYERS = 1024


class Reach(msgspec.Struct, frozen=True):
    """How one layer's attention sees positions."""

    rope: Rope | None
    window: int | None


class Architecture(msgspec.Struct, frozen=True):
    model_type: str
    vocab_size: Count
    hidden_size: Count
    intermediate_size: Count
    num_hidden_layers: Count
    num_attention_heads: Count
    num_key_value_heads: Count
    head_dim: Annotated[int, msgspec.Meta(gt=0, multiple_of=2)]
    context: int
    layers: tuple[Reach, ...]
    query_pre_attn_scalar: Positive
    rms_norm_eps: Positive = 1e-6
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False

    def __post_init__(self) -> None:
        if self.num_attention_heads % self.num_key_value_heads:
            raise ValueError("num_attention_heads is not a multiple of num_key_value_heads")

    @property
    def family(self) -> Family:
        return FAMILIES[self.model_type]

    @property
    def ropes(self) -> list[Rope]:
        return list(dict.fromkeys(layer.rope for layer in self.layers if layer.rope))

    @property
    def window(self) -> int | None:
        return next((layer.window for layer in self.layers if layer.window), None)

    def has_bias(self, projection: str) -> bool:
        if self.family.qkv_bias and projection.endswith(("q_proj", "k_proj", "v_proj")):
            return True
        return self.attention_bias if "self_attn" in projection else self.mlp_bias

    @property
    def group(self) -> int:
        """Query heads for each key/value head."""
        return self.num_attention_heads // self.num_key_value_heads

    @property
    def cache_bytes_per_token(self) -> int:
        return 2 * 4 * self.num_hidden_layers * self.num_key_value_heads * self.head_dim


def read_architecture(folder: Path) -> Architecture:
    path = folder / "config.json"
    written = read_json(path)
    if written.get("model_type") == "gemma3" and isinstance(written.get("text_config"), dict):
        outer = {key: written.get(key) for key in ("tie_word_embeddings", "quantization_config")}
        written = written["text_config"] | without_nulls(outer) | {"model_type": "gemma3_text"}
    if unsupported := _unsupported(written):
        raise BackendError(f"{path}: the cpu backend cannot run {unsupported}; {ELSEWHERE}")
    family = FAMILIES[written["model_type"]]
    config = without_nulls(family.defaults | written | family.fixed)
    try:
        heads = config["num_attention_heads"]
        config = {"num_key_value_heads": heads, "head_dim": config["hidden_size"] // heads} | config
        if "query_pre_attn_scalar" not in family.defaults:
            config["query_pre_attn_scalar"] = config["head_dim"]
        config["context"] = msgspec.convert(config, Positions).max_position_embeddings
        return msgspec.convert(config | {"layers": _layers(family, config)}, Architecture)
    except KeyError as error:
        raise BackendError(f"{path}: {error} is missing") from None
    except (msgspec.ValidationError, BackendError, TypeError, IndexError, ArithmeticError) as error:
        raise BackendError(f"{path}: {error}") from None


def _layers(family: Family, config: Config) -> list[Reach]:
    count = config["num_hidden_layers"]
    if count not in range(1, _MOST_LAYERS + 1):
        raise BackendError(f"num_hidden_layers is not a number from 1 to {_MOST_LAYERS}")
    slides = [family.slides(config, layer) for layer in range(count)]
    if "layer_types" in config:
        kinds = config["layer_types"]
        if len(kinds) != count or set(kinds) - {"full_attention", "sliding_attention"}:
            raise BackendError("layer_types must give each layer full or sliding attention")
        slides = [kind == "sliding_attention" for kind in kinds]
    ropes, window = _ropes(family, config), config.get("sliding_window") or None
    return [
        Reach(ropes[sliding] if family.turns(config, layer) else None, window if sliding else None)
        for layer, sliding in enumerate(slides)
    ]


def _ropes(family: Family, config: Config) -> tuple[Rope, Rope]:
    """Of full layers, and of sliding ones."""
    if family.local_theta is None:
        return read_rope(config), read_rope(config)
    by_kind = config.get("rope_parameters", {})
    full = (by_kind.get("full_attention") or {}) | config.get("rope_scaling", {})
    local = {"rope_theta": config.get("rope_local_base_freq", family.local_theta)}
    local |= by_kind.get("sliding_attention") or {}
    rest = config | {"rope_parameters": None}
    return read_rope(rest | {"rope_scaling": full}), read_rope(rest | {"rope_scaling": local})


def _unsupported(config: Config) -> str | None:
    kind = config.get("model_type")
    if not (family := FAMILIES.get(str(kind))):
        names = config.get("architectures") or "(unnamed)"
        known = ", ".join(family.name for family in FAMILIES.values())
        return f"the {kind!r} architecture {names}, only {known}"
    activation = config.get("hidden_act" if family.activation == "silu" else "hidden_activation")
    if activation not in (None, family.activation):
        return f"the {activation!r} activation"
    return next((what for key, what in _UNSUPPORTED.items() if config.get(key)), None)
