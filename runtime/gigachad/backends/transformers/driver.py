"""What a model's forward pass allows a batch to do."""

import inspect
from importlib import import_module
from typing import Any

_LOCAL_ATTENTION = ("sliding_window", "window_size", "attention_chunk_size")


def cache_name(model: Any) -> str:
    """transformers is renaming this argument, model by model."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


class Driver:
    def __init__(self, model: Any, context: int) -> None:
        self._model, self._context = model, context
        self._torch, self._library = import_module("torch"), import_module("transformers")
        self._takes = inspect.signature(model.forward).parameters
        # Any other model would count the padding as text.
        self._pads = "attention_mask" in self._takes and "position_ids" in self._takes
        self._cache_name = cache_name(model)
        self._shares = self._pads and self._attends_to_all()
        self._on_cuda = model.device.type == "cuda"

    def _attends_to_all(self) -> bool:
        """Padding after a shared prefix would use up a window, or enter a recurrent state."""
        config = self._model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ["full_attention"])
        local = any(getattr(config, key, None) for key in _LOCAL_ATTENTION)
        recurrent = getattr(self._model, "_is_stateful", False)
        cached = self._cache_name in self._takes
        return cached and kinds == {"full_attention"} and not (local or recurrent)
