"""Pruning a whole checkpoint, one tensor at a time."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gigachad.backends.checkpoint import INDEX, read_json, weight_files
from gigachad.core.errors import GigachadError
from gigachad.core.files import write_text
from gigachad.core.progress import progress
from gigachad.tools.surgery.selection import Plan, magnitude_bits, select
from gigachad.tools.surgery.shards import Tensor, read_contents, rewrite
from gigachad.tools.surgery.staging import check_target, staged
from gigachad_kernels import PhysarumError

RECORD = "pruning.json"
_TEMPLATES = "additional_chat_templates"
# Weights in other files would be the unpruned ones, and a loader might prefer them.
_WEIGHT_SUFFIXES = {
    *(".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".msgpack"),
    *(".gguf", ".onnx", ".onnx_data", ".ot", ".tflite", ".npz"),
}


@dataclasses.dataclass(slots=True)
class Tally:
    """`killed` includes chosen weights that were zero already; `zeros` is what the copy holds."""

    model_weights: int
    projection_weights: int
    projections: int
    killed: int = 0
    zeros_before: int = 0
    zeros: int = 0


def prune_model(source: Path, out: Path, plan: Plan) -> dict[str, Any]:
    """Write a pruned copy of `source` to `out`, and return the record that is saved with it."""
    try:
        check_target(out, source)
        read_json(source / "config.json")
        shards = {path: read_contents(path) for path in _own_shards(source)}
        tally = _count(source, [tensor for tensors in shards.values() for tensor in tensors])
        companions = _companions(source, indexed=source / "model.safetensors" not in shards)
        with staged(out, sum(path.stat().st_size for path in [*shards, *companions])) as draft:
            _write_shards(shards, draft, plan, tally)
            record = {"format": 1, **_describe(plan), **dataclasses.asdict(tally)}
            # The config comes last: nothing loads what a killed process leaves without it.
            for path in sorted(companions, key=lambda path: path.name == "config.json"):
                target = draft / path.relative_to(source)
                target.parent.mkdir(exist_ok=True)
                shutil.copyfile(path, target)
            write_text(draft / RECORD, json.dumps(record, indent=2) + "\n")
    except OSError as error:
        raise GigachadError(f"{error.filename or out}: {error.strerror or error}") from None
    finally:
        progress.clear()
    return record


def _own_shards(source: Path) -> list[Path]:
    shards = weight_files(source)
    for path in shards:
        if path.parent != source:
            raise GigachadError(f"{source / INDEX}: the shard {path} is not beside the index")
    return shards


def _count(source: Path, tensors: list[Tensor]) -> Tally:
    sizes = [tensor.size for tensor in tensors if tensor.is_projection]
    if not any(sizes):
        raise GigachadError(
            f"{source}: no tensor is a q, k, v, o, gate, up or down projection (a name such as"
            " 'q_proj.weight'); quantised models, adapters and other layouts cannot be pruned"
        )
    return Tally(sum(tensor.size for tensor in tensors), sum(sizes), len(sizes))


def _companions(source: Path, *, indexed: bool) -> list[Path]:
    """The config, the tokenizer, the licence and the like."""
    return [
        path
        for path in [*source.iterdir(), *source.glob(f"{_TEMPLATES}/*")]
        if path.is_file()
        and (_WEIGHT_SUFFIXES.isdisjoint(path.suffixes) or (indexed and path.name == INDEX))
    ]


def _describe(plan: Plan) -> dict[str, Any]:
    settings = dataclasses.asdict(plan.rule)
    if plan.sparsity is not None:
        del settings["threshold"]
        if plan.method == "magnitude":
            settings = {}
    return {"method": plan.method, "sparsity": plan.sparsity, **settings, "device": plan.device}


def _write_shards(shards: dict[Path, list[Tensor]], draft: Path, plan: Plan, tally: Tally) -> None:
    done = 0

    def cut(tensor: Tensor, weights: NDArray[Any]) -> None:
        nonlocal done
        done += 1
        message = f"pruning projection {done} of {tally.projections}: {tensor.name}"
        progress.show(message, always=done == 1)
        try:
            killed = select(weights, plan)
        except (PhysarumError, MemoryError) as error:
            raise GigachadError(f"{path}: {tensor.name}: {error}") from None
        tally.killed += int(np.count_nonzero(killed))
        tally.zeros_before += _zeros(weights)
        bits = weights.view(f"u{weights.itemsize}")
        np.multiply(bits, ~killed, out=bits)
        tally.zeros += _zeros(weights)

    for path, tensors in shards.items():
        rewrite(path, draft / path.name, [each for each in tensors if each.is_projection], cut)


def _zeros(weights: NDArray[Any]) -> int:
    return weights.size - int(np.count_nonzero(magnitude_bits(weights)))
