"""What a `config.json` says about positions, read as transformers reads it."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from gigachad.backends.checkpoint import read_json
from gigachad.core.errors import BackendError

USE_A_SERVER = "run it on a server, through the `openai` backend (openai:NAME@URL)"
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


class _Stated(Struct):
    model_type: str = ""
    max_position_embeddings: Count | None = None
    use_sliding_window: bool | None = None
    sliding_window: Annotated[int, Meta(ge=0)] | None = 4096
    rope_scaling: dict[str, Any] | None = None
    rope_parameters: dict[str, Any] | None = None


def read_config(folder: Path) -> dict[str, Any]:
    """The settings that are not null, with a `rope` and a `context` however those were spelt."""
    path = folder / "config.json"
    written = read_json(path)
    config = {key: value for key, value in written.items() if value is not None}
    try:
        stated = msgspec.convert(written, _Stated)
        usual = 32768 if stated.model_type == "qwen2" else 2048
        context = stated.max_position_embeddings or usual
        rope = _rope(config, stated.rope_scaling or stated.rope_parameters or {}, context)
    except (msgspec.ValidationError, BackendError) as error:
        raise BackendError(f"{path}: {error}") from None
    slides = stated.use_sliding_window
    if slides is None:
        slides = "sliding_window" in config and stated.model_type not in ("llama", "qwen2")
    if slides and stated.sliding_window:  # Inside the window, sliding attention is full attention.
        context = min(context, stated.sliding_window)
    return config | {"rope": rope, "context": context}


def _rope(config: dict[str, Any], given: dict[str, Any], context: int) -> Rope:
    """transformers 5 saves `rope_parameters`. The older `rope_scaling` replaces it whole."""
    kind = str(given.get("rope_type", given.get("type", "default")))
    if any(isinstance(value, dict) for value in given.values()):
        kind = "per-layer"
    if kind not in _NEEDED:
        raise BackendError(f"{kind!r} position scaling is not supported; {USE_A_SERVER}")
    if missing := [name for name in _NEEDED[kind] if name not in given]:
        raise BackendError(f"{kind!r} position scaling needs {', '.join(missing)}")
    original = "original_max_position_embeddings"
    rope = config | given | {"rope_type": kind}
    rope[original] = config.get(original, given.get(original, context))
    return msgspec.convert(rope, Rope)
