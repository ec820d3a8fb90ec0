"""Reading a safetensors file's table of contents, and copying the file with tensors changed.

Zeroing moves no tensor, so a copy keeps the header and all other bytes as they are. The
safetensors library would hold a whole shard in memory to write one.
"""

import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from gigachad.core.errors import GigachadError

_DTYPES = {"BF16": ml_dtypes.bfloat16, "F16": np.float16, "F32": np.float32, "F64": np.float64}
_PROJECTION = re.compile(r"(?:^|\.)(?:q|k|v|o|gate|up|down|qkv|gate_up)_proj\.weight$")
_LENGTH_BYTES = 8
_CHUNK_BYTES = 1 << 22


@dataclass(frozen=True, slots=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple[int, ...]
    offset: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_projection(self) -> bool:
        return bool(_PROJECTION.search(self.name))


def read_contents(path: Path) -> list[Tensor]:
    """The tensors in the order stored. A projection that cannot be pruned is refused here."""
    try:
        # The library checks that the header is sound and accounts for every byte.
        with path.open("rb") as file, safe_open(path, "numpy"):
            length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
            header = json.loads(file.read(length))
    except SafetensorError as error:
        raise GigachadError(f"{path}: not a whole safetensors file: {error}") from None
    header.pop("__metadata__", None)
    start = _LENGTH_BYTES + length
    tensors = [
        Tensor(name, entry["dtype"], tuple(entry["shape"]), start + entry["data_offsets"][0])
        for name, entry in header.items()
    ]
    for tensor in tensors:
        if tensor.is_projection and (tensor.dtype not in _DTYPES or len(tensor.shape) != 2):
            raise GigachadError(
                f"{path}: {tensor.name} is {tensor.dtype} of shape {list(tensor.shape)}; only"
                f" matrices of {', '.join(_DTYPES)} can be pruned, so prune before quantising"
            )
    return sorted(tensors, key=lambda tensor: (tensor.offset, tensor.size))


def rewrite(
    source: Path,
    target: Path,
    tensors: list[Tensor],
    change: Callable[[Tensor, NDArray[Any]], None],
) -> None:
    """Copy a shard, letting `change` edit each of these tensors in place on the way."""
    with source.open("rb") as reader, target.open("xb") as writer:
        for tensor in tensors:
            _copy_until(reader, writer, tensor.offset)
            dtype = np.dtype(_DTYPES[tensor.dtype])
            data = np.empty(tensor.size * dtype.itemsize, np.uint8)
            if reader.readinto(data.data) < data.size:
                raise _shrank(reader)
            change(tensor, data.view(dtype).reshape(tensor.shape))
            writer.write(data.data)
        _copy_until(reader, writer, os.fstat(reader.fileno()).st_size)


def _copy_until(reader: BinaryIO, writer: BinaryIO, offset: int) -> None:
    while (left := offset - reader.tell()) > 0:
        if not writer.write(reader.read(min(left, _CHUNK_BYTES))):
            raise _shrank(reader)


def _shrank(reader: BinaryIO) -> GigachadError:
    return GigachadError(f"{reader.name}: the file was cut short while it was being read")
