"""Loading weights and adapters, around the places where the library would be silently wrong."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from gigachad.backends import checkpoint, gpu, positions
from gigachad.backends.adapter import read_adapter
from gigachad.backends.exllamav2 import library
from gigachad.backends.positions import ELSEWHERE
from gigachad.core.errors import BackendError

PAGE = 256
CHUNK = 2 * PAGE
"""Tokens in one forward pass, which bounds the memory taken by attention and by logits."""
_FAMILIES = (
    "Cohere Cohere2 Dbrx Gemma Gemma2 Gemmoe Glm4 GPTBigCode Granite Index InternLM2 Llama MiniCPM"
    " Mistral Mixtral Orion Phi3 Qwen2 Qwen3 Qwen3Moe Starcoder2 Yi"
)
ARCHITECTURES = {"GPT2LMHeadModel", *(f"{name}ForCausalLM" for name in _FAMILIES.split())}
"""The library's text models, listed here because importing it may compile for minutes."""


def cache_tokens() -> int:
    return -(-gpu.cache_tokens() // PAGE) * PAGE


def context_of(folder: Path) -> int:
    settings = _settings(folder)
    stated = msgspec.convert(settings, positions.Positions)
    slides = stated.use_sliding_window
    if slides is None:
        slides = settings.get("model_type") not in ("llama", "qwen2")
    # Inside the window, sliding attention is full attention.
    window = [stated.sliding_window] if slides and stated.sliding_window else []
    # The generator steps onto the next page as soon as one is full, so one place stays free.
    return min(cache_tokens() - 1, stated.max_position_embeddings, *window)


def _settings(folder: Path) -> dict[str, Any]:
    """`config.json`, with positions in the spelling from before transformers 5."""
    path = folder / "config.json"
    written = checkpoint.read_json(path)
    usual = {"max_position_embeddings": 32768} if written.get("model_type") == "qwen2" else {}
    usual |= {"sliding_window": 4096} if written.get("use_sliding_window") else {}
    settings = positions.without_nulls(usual | written)
    if "text_config" in settings:  # Its positions would be read from the wrong level.
        raise BackendError(f"{folder}: a multimodal model is not supported; {ELSEWHERE}")
    quantisation = settings.get("quantization_config", {})
    method = quantisation.get("quant_method", "exl2")
    if method != "exl2" and (method, quantisation.get("bits")) != ("gptq", 4):
        raise BackendError(
            f"{path}: ExLlamaV2 loads EXL2, 4-bit GPTQ and unquantised weights,"
            f" not these {method} weights; {ELSEWHERE}"
        )
    try:
        rope = msgspec.structs.asdict(positions.read_rope(settings))
    except (msgspec.ValidationError, BackendError) as error:
        raise BackendError(f"{path}: {error}") from None
    hoisted = {key: rope[key] for key in ("rope_theta", "partial_rotary_factor") if rope[key]}
    return settings | hoisted | {"rope_scaling": rope}


def refuse_unknown(folder: Path) -> None:
    """The library would run an architecture that it does not know as a Llama."""
    settings = _settings(folder)
    name = (settings.get("architectures") or ["(unnamed)"])[0]
    if name not in ARCHITECTURES:
        raise BackendError(f"{folder}: ExLlamaV2 does not know {name}; {ELSEWHERE}")


def read_config(folder: Path, view: Path) -> Any:
    """The library reads `view`, which gets links to just the files that are fingerprinted."""
    (view / "config.json").write_text(json.dumps(_settings(folder)))
    names = ("tokenizer.json", "tokenizer_config.json")
    shards = set(checkpoint.tensor_places(checkpoint.weight_files(folder)).values())
    for path in [*shards, *(folder / name for name in names)]:
        (view / path.name).symlink_to(path.absolute())
    with redirect_stdout(sys.stderr):
        config = library.load().ExLlamaV2Config(str(view))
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
    for module in read_adapter(folder, unapplied=("alpha_pattern", "rank_pattern")):
        if not module.endswith("_proj"):
            raise BackendError(f"{folder}: {module} is not LoRA on a projection of this model")
    config, weights = (folder / name for name in checkpoint.ADAPTER_FILES)
    with library.explained(weights):
        # `from_directory` would prefer a pickle that lies beside these files.
        return library.load().ExLlamaV2Lora(model, str(config), str(weights))
