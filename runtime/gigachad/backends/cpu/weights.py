"""Reading a checkpoint's tensors one at a time, with a LoRA adapter merged in."""

from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which safetensors then reads.
import numpy as np

from gigachad.backends.adapter import half_names, read_adapter
from gigachad.backends.checkpoint import ADAPTER_FILES, open_shard, tensor_places, weight_files
from gigachad.backends.cpu.architecture import Floats
from gigachad.core.errors import BackendError


class Tensors:
    def __init__(self, files: list[Path]) -> None:
        self._files = tensor_places(files)
        self.folder = files[0].parent

    @property
    def names(self) -> set[str]:
        return set(self._files)

    def read(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        if name not in self._files:
            raise BackendError(f"{self.folder}: the tensor {name} is missing")
        path = self._files[name]
        # Opened for each tensor, so that pages already read leave memory.
        with open_shard(path) as shard:
            kind = shard.get_slice(name).get_dtype()
            if kind not in ("BF16", "F16", "F32", "F64"):
                raise BackendError(f"{path}: {name} is {kind}, not bf16, fp16 or fp32")
            tensor: Floats = shard.get_tensor(name).astype(np.float32)
        if shape and tensor.shape != shape:
            raise BackendError(f"{path}: {name} is {tensor.shape}, but config.json implies {shape}")
        if not np.isfinite(tensor).all():
            raise BackendError(f"{path}: {name} holds NaN or infinity")
        return tensor


def _text_name(name: str) -> str:
    """A checkpoint that also sees images keeps its text model one level down."""
    return name.removeprefix("language_model.").replace("model.language_model.", "model.")


class Weights(Tensors):
    def __init__(self, folder: Path, adapter: Path | None) -> None:
        super().__init__(weight_files(folder))
        self._stored = {_text_name(name): name for name in self._files}
        text = {name for name in self.names if name.startswith("model.layers.")}
        self._adapter = _Lora(adapter, text) if adapter else None

    @property
    def names(self) -> set[str]:
        return set(self._stored)

    def read(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        tensor = super().read(self._stored.get(name, name), shape)
        return (
            self._adapter.merge(name.removesuffix(".weight"), tensor) if self._adapter else tensor
        )


class _Lora:
    def __init__(self, folder: Path, base_names: set[str]) -> None:
        self._folder = folder
        self._modules = {_text_name(name): (name, s) for name, s in read_adapter(folder).items()}
        self._tensors = Tensors([folder / ADAPTER_FILES[1]])
        for module in self._modules:
            if not module.endswith("_proj") or f"{module}.weight" not in base_names:
                raise BackendError(f"{folder}: {module} is not LoRA on a projection of this model")

    def merge(self, module: str, weight: Floats) -> Floats:
        if module not in self._modules:
            return weight
        stored, scale = self._modules[module]
        down, up = (self._tensors.read(name).astype(np.float64) for name in half_names(stored))
        if (len(up), down.shape[1]) != weight.shape:
            raise BackendError(f"{self._folder}: {module} was trained for a model of another size")
        return np.asarray(weight + scale * (up @ down), np.float32)
