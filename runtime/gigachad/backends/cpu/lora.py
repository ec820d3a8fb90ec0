"""A LoRA adapter as inputs of the graph, so that all adapters share one converted base.

Its products keep to the rules in `attention`, which make a row's result independent of the batch:
the way down is in narrow strips, and the way up sums over few channels at a time. A factor other
than 1 keeps a single row from taking another kernel.
"""

from pathlib import Path

import numpy as np

from gigachad.backends.adapter import half_names, read_adapter
from gigachad.backends.checkpoint import ADAPTER_FILES
from gigachad.backends.cpu.architecture import Architecture, Floats
from gigachad.backends.cpu.attention import INNER, STRIP
from gigachad.backends.cpu.builder import Builder
from gigachad.backends.cpu.projections import Part, projections_of
from gigachad.backends.cpu.weights import Tensors, text_name
from gigachad.core.errors import BackendError


def _inputs(layer: int, projection: str) -> tuple[str, str]:
    return f"down.{layer}.{projection}", f"up.{layer}.{projection}"


def change(graph: Builder, rows: str, layer: int, projection: str) -> str:
    """What the adapter adds to this projection of `rows`."""
    down, up = _inputs(layer, projection)
    strips = graph.op("com.microsoft.FusedMatMul", rows, graph.input(down, 4), alpha=2.0)
    middle = graph.reshape(graph.transpose(strips, 0, 2, 1, 3), 0, 0, -1)
    terms = graph.op("com.microsoft.FusedMatMul", middle, graph.input(up, 3), alpha=0.5)
    return graph.op("ReduceSum", terms, graph.ints(0), keepdims=0)


def adapter_feeds(folder: Path, shape: Architecture) -> dict[str, Floats]:
    halves, feeds = _Halves(folder), dict[str, Floats]()
    for layer in range(shape.num_hidden_layers):
        for name, parts in projections_of(shape, layer).items():
            pairs = [halves.take(part) for part in parts]
            feeds |= dict(zip(_inputs(layer, name), _laid_out(pairs), strict=True))
    for module in halves.untaken:
        raise BackendError(f"{folder}: {module} is not LoRA on a projection of this model")
    return feeds


class _Halves:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.untaken = {text_name(name): (name, s) for name, s in read_adapter(folder).items()}
        self._tensors = Tensors([folder / ADAPTER_FILES[1]])

    def take(self, part: Part) -> tuple[Floats, Floats]:
        """Inputs by rank, and rank by outputs. A part that is not adapted has rank 0."""
        if part.module not in self.untaken:
            return np.zeros((part.inputs, 0), np.float32), np.zeros((0, part.outputs), np.float32)
        stored, scale = self.untaken.pop(part.module)
        down, up = map(self._tensors.read, half_names(stored))
        if (len(up), down.shape[1]) != (part.outputs, part.inputs):
            raise BackendError(
                f"{self._folder}: {part.module} was trained for a model of another size"
            )
        return down.T, up.T * np.float32(scale * part.scale)


def _laid_out(pairs: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The parts side by side, with their total rank padded to whole terms of whole strips."""
    rank = max(1, sum(len(up) for _, up in pairs))
    terms = -(-rank // INNER)
    strips = -(-rank // (terms * STRIP))
    inputs, padded = len(pairs[0][0]), terms * strips * STRIP
    downs = np.zeros((inputs, padded), np.float32)
    ups = np.zeros((padded, sum(up.shape[1] for _, up in pairs)), np.float32)
    row = column = 0
    for down, up in pairs:
        downs[:, row : row + len(up)] = down
        ups[row : row + len(up), column : column + up.shape[1]] = up
        row, column = row + len(up), column + up.shape[1]
    in_strips = downs.reshape(inputs, terms, strips, STRIP).transpose(1, 2, 0, 3)
    return np.ascontiguousarray(in_strips), ups.reshape(terms, strips * STRIP, -1)
