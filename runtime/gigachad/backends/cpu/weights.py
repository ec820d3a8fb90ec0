"""Reading a checkpoint's tensors one at a time."""

from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which safetensors then reads.
import numpy as np

from gigachad.backends.checkpoint import open_shard, tensor_places, weight_files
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


def text_name(name: str) -> str:
    """A checkpoint that also sees images keeps its text model one level down."""
    return name.removeprefix("language_model.").replace("model.language_model.", "model.")


class Weights(Tensors):
    def __init__(self, folder: Path) -> None:
        super().__init__(weight_files(folder))
        self._stored = {text_name(name): name for name in self._files}

    @property
    def names(self) -> set[str]:
        return set(self._stored)

    def read(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        return super().read(self._stored.get(name, name), shape)
