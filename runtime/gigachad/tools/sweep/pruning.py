"""Pruned copies of a sweep's models, kept in the cache beside their conversions."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from gigachad.backends import checkpoint
from gigachad.backends.conversions import converted
from gigachad.backends.registry import declares
from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.version import VERSION
from gigachad.tools.surgery.model import prune_model
from gigachad.tools.surgery.selection import METHODS, Plan
from gigachad_kernels import PhysarumError, choose_device


class Pruning(NamedTuple):
    sparsity: float = 0.0
    method: str | None = None


def prunings_of(sparsities: Sequence[float], methods: Sequence[str]) -> list[Pruning]:
    """A sparsity of 0 is the model as it is, whatever the method."""
    if methods and not any(sparsities):
        raise GigachadError("--method would change nothing: give a --sparsity, such as 0.22")
    plans = [Plan(method, share) for method in methods or METHODS[:1] for share in sparsities]
    pruned = [Pruning(plan.sparsity, plan.method) for plan in plans if plan.sparsity]
    return [Pruning()] * (0 in sparsities) + pruned


def can_be_pruned(model: Model) -> bool:
    """The backends that give logits are those that read a model's own files."""
    return declares(model.spec, "has_logits")


def pruned_spec(model: Model, pruning: Pruning) -> str:
    assert pruning.method is not None
    source = checkpoint.locate(model.resolve(model.target))
    contents = checkpoint.fingerprint(source)
    try:
        plan = Plan(pruning.method, pruning.sparsity, device=choose_device("auto"))
    except PhysarumError as error:
        raise GigachadError(str(error)) from None

    def write(folder: Path) -> None:
        prune_model(source, folder, plan)
        if checkpoint.fingerprint(source) != contents:
            raise GigachadError(f"{source}: the model changed while it was pruned; run again")

    about = {"model": f"{model.target}, {pruning.sparsity * 100:g}% pruned by {pruning.method}"}
    return f"{model.kind}:{converted(digest([contents, asdict(plan), VERSION]), about, write)}"
