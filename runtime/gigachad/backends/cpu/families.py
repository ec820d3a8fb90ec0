"""How each family of models differs from Llama, as transformers defines it."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

Config = dict[str, Any]


class Family(Struct, frozen=True):
    name: str
    defaults: Config
    """For the keys that a `config.json` leaves out."""
    fixed: Config = {}
    """Keys that the family does not read, and what it does instead."""
    slides: Callable[[Config, int], bool] = lambda config, layer: False
    """Whether a layer has a sliding window, where `layer_types` does not say."""
    turns: Callable[[Config, int], bool] = lambda config, layer: True
    """Whether a layer has rotary positions."""
    local_theta: float | None = None
    """Set where sliding layers have rotary positions of their own."""
    qkv_bias: bool = False
    head_norms: bool = False
    """Each head's query and key are normalised."""
    output_norms: bool = False
    """So is what attention and the MLP add."""
    gain_offset: float = 0.0
    scales_embeddings: bool = False
    activation: str = "silu"


def _late_layers_slide(config: Config, layer: int) -> bool:
    return bool(config.get("use_sliding_window") and layer >= config["max_window_layers"])


def _smollm3_turns(config: Config, layer: int) -> bool:
    if "no_rope_layers" in config:  # Despite the name, a 1 means that it has them.
        return bool(config["no_rope_layers"][layer])
    return bool((layer + 1) % config["no_rope_layer_interval"])


_NO_BIAS = {"attention_bias": False, "mlp_bias": False}
_QWEN = {"max_position_embeddings": 32768, "sliding_window": 4096, "max_window_layers": 28}

FAMILIES = {
    "llama": Family("Llama", {"max_position_embeddings": 2048}, {"sliding_window": None}),
    "mistral": Family(
        "Mistral",
        {"max_position_embeddings": 131072, "sliding_window": 4096, "num_key_value_heads": 8},
        _NO_BIAS,
        slides=lambda config, layer: True,
    ),
    "qwen2": Family("Qwen2", _QWEN, _NO_BIAS, slides=_late_layers_slide, qkv_bias=True),
    "qwen3": Family(
        "Qwen3",
        _QWEN | {"head_dim": 128},
        {"mlp_bias": False},
        slides=_late_layers_slide,
        head_norms=True,
    ),
    "smollm3": Family(
        "SmolLM3",
        {
            "max_position_embeddings": 32768,
            "num_key_value_heads": 4,
            "no_rope_layer_interval": 4,
            "rope_theta": 2e6,
            "tie_word_embeddings": True,
        },
        slides=lambda config, layer: (
            bool(config.get("use_sliding_window")) and not _smollm3_turns(config, layer)
        ),
        turns=_smollm3_turns,
    ),
    "gemma3_text": Family(
        "Gemma 3",
        {
            "head_dim": 256,
            "max_position_embeddings": 131072,
            "num_attention_heads": 8,
            "num_key_value_heads": 4,
            "query_pre_attn_scalar": 256,
            "rope_theta": 1e6,
            "sliding_window": 4096,
            "sliding_window_pattern": 6,
            "tie_word_embeddings": True,
            "vocab_size": 262208,
        },
        {"mlp_bias": False},
        slides=lambda config, layer: bool((layer + 1) % config["sliding_window_pattern"]),
        local_theta=1e4,
        head_norms=True,
        output_norms=True,
        gain_offset=1.0,
        scales_embeddings=True,
        activation="gelu_pytorch_tanh",
    ),
}
