"""Loading weights and adapters, around the places where the library would be silently wrong."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from gigachad.backends import checkpoint, positions
from gigachad.backends.adapter import read_adapter
from gigachad.backends.environment import positive_setting
from gigachad.backends.exllamav2 import library
from gigachad.backends.positions import USE_A_SERVER
from gigachad.core.errors import BackendError

PAGE = 256
CHUNK = 2 * PAGE
"""Tokens in one forward pass, which bounds the memory taken by attention and by logits."""


def cache_tokens() -> int:
    tokens = positive_setting(library.CACHE_TOKENS, 16_384, most=2**24)
    return -(-tokens // PAGE) * PAGE


def context_of(folder: Path) -> int:
    # The generator steps onto the next page as soon as one is full, so one place stays free.
    return min(cache_tokens() - 1, int(_settings(folder)["context"]))


def _settings(folder: Path) -> dict[str, Any]:
    """`config.json`, with positions in the spelling from before transformers 5."""
    settings = positions.read_config(folder)
    if "text_config" in settings:  # Its positions would be read from the wrong level.
        raise BackendError(f"{folder}: a multimodal model is not supported; {USE_A_SERVER}")
    quantisation = settings.get("quantization_config", {})
    method = quantisation.get("quant_method", "exl2")
    if method != "exl2" and (method, quantisation.get("bits")) != ("gptq", 4):
        raise BackendError(
            f"{folder / 'config.json'}: ExLlamaV2 loads EXL2, 4-bit GPTQ and unquantised weights,"
            f" not these {method} weights; {USE_A_SERVER}"
        )
    rope = msgspec.structs.asdict(settings.pop("rope"))
    hoisted = {key: rope[key] for key in ("rope_theta", "partial_rotary_factor") if rope[key]}
    return settings | hoisted | {"rope_scaling": rope}


def read_config(folder: Path, view: Path) -> Any:
    """The library reads `view`, which gets links to just the files that are fingerprinted."""
    (view / "config.json").write_text(json.dumps(_settings(folder)))
    names = ("tokenizer.json", "tokenizer_config.json")
    shards = set(checkpoint.tensor_places(checkpoint.weight_files(folder)).values())
    for path in [*shards, *(folder / name for name in names)]:
        (view / path.name).symlink_to(path.absolute())
    with redirect_stdout(sys.stderr):
        config = library.load().ExLlamaV2Config(str(view))
    if config.arch.arch_string != config.architecture:  # It would be run as a Llama.
        raise BackendError(
            f"{folder}: ExLlamaV2 does not know {config.architecture}; {USE_A_SERVER}"
        )
    config.no_sdpa = True  # That path drops the causal mask.
    config.max_seq_len = context_of(folder)
    config.max_input_len = CHUNK
    return config


def keep_hidden_order(model: Any) -> None:
    """The library reorders an EXL2 MLP's hidden units as it loads, but not an adapter's."""
    for module in model.modules:
        if hasattr(module, "down_proj"):
            module.down_proj.load = partial(_load_in_order, module.down_proj.load)


def _load_in_order(load: Any, *arguments: Any, **options: Any) -> None:
    load(*arguments, **options | {"unmap": False})


def load_adapter(model: Any, folder: Path) -> Any:
    read_adapter(folder, unapplied=("alpha_pattern", "rank_pattern"))
    config, weights = (folder / name for name in checkpoint.ADAPTER_FILES)
    with library.explained(weights):
        # `from_directory` would prefer a pickle that lies beside these files.
        return library.load().ExLlamaV2Lora(model, str(config), str(weights))
