"""What can be said of a model's folder without downloading or loading it."""

import re
from collections.abc import Callable
from pathlib import Path

from gigachad.backends import checkpoint
from gigachad.backends.adapter import read_adapter
from gigachad.backends.chat import ChatTokenizer
from gigachad.core.model import Model


def describe_weights(model: Model, examine: Callable[[Path], object]) -> str:
    """`examine` raises for a folder that the backend cannot run."""
    if model.adapter_folder:
        read_adapter(model.adapter_folder)
    name = model.resolve(model.target)
    folder = checkpoint.on_disk(name)
    if folder is None:
        return f"will be fetched on first need{_download_size(name)}; now: hf download {name}"
    examine(folder)
    shards = set(checkpoint.tensor_places(checkpoint.weight_files(folder)).values())
    ChatTokenizer(folder).encode([{"role": "user", "content": "Hello"}])
    return f"is on disk ({sum(path.stat().st_size for path in shards) / 1e9:.1f} GB)"


def _download_size(name: str) -> str:
    """Going by the number of weights that a name such as `Qwen2.5-7B` gives."""
    found = re.search(r"-(\d+(?:\.\d+)?)([MB])\b", name)
    if not found:
        return ""
    billions = float(found[1]) / (1000 if found[2] == "M" else 1)
    return f" (about {2 * billions:.1f} GB at 16 bits)"
