"""All that decides the embedded engine's bits, other than the model and what it is asked."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

from gigachad.core.digest import digest

_PACKAGE = Path(__file__).parents[2]
_LAYERS = ("backends", "core", "parsing")
_LIBRARIES = ("jinja2", "llguidance", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")


@cache
def engine_identity() -> str:
    """By the code's bytes, and not by a version that someone must remember to raise."""
    code = hashlib.sha256()
    for path in sorted(path for layer in _LAYERS for path in (_PACKAGE / layer).rglob("*.*")):
        if path.suffix in (".py", ".txt"):
            code.update(path.read_bytes())
    processor = [platform.machine(), *(name for name, has in __cpu_features__.items() if has)]
    system = [platform.system(), platform.python_version(), platform.libc_ver()]
    return digest([code.hexdigest(), list(map(version, _LIBRARIES)), processor, system])
