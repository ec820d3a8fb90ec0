"""Checking a PEFT adapter. Only what is known to be plain LoRA is accepted."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from gigachad.backends import checkpoint, hub
from gigachad.backends.checkpoint import ADAPTER_FILES, open_shard, read_json
from gigachad.core.errors import BackendError

# From PEFT 0.22. Any key that is in none of these lists, or in `_Settings`, must be turned off.
_NO_EFFECT = (
    "auto_mapping",
    "base_model_name_or_path",
    "eva_config",
    "fan_in_fan_out",  # PEFT sets it by the kind of each layer.
    "inference_mode",
    "layers_pattern",
    "lora_dropout",
    "megatron_core",
    "peft_version",
    "qalora_group_size",
    "revision",
    "runtime_config",
)
_CHOICES: dict[str, tuple[object, ...]] = {
    "peft_type": ("LORA",),
    "task_type": ("CAUSAL_LM",),
    # Other ways of starting also change the base weights, which an adapter does not carry.
    "init_lora_weights": (True, "gaussian", "eva", "orthogonal", "mica", "nora"),
    # A bias that was trained is a tensor, and is refused as one.
    "bias": ("none", "lora_only", "all"),
}
_HALF = re.compile(r"base_model\.model\.(.+)\.lora_[AB]\.weight")
_Rank = Annotated[int, msgspec.Meta(gt=0)]


class _Settings(msgspec.Struct):
    r: _Rank = 8
    lora_alpha: float = 8
    use_rslora: bool = False
    rank_pattern: dict[str, _Rank] = {}
    alpha_pattern: dict[str, float] = {}
    target_modules: str | list[str] = ".*"
    exclude_modules: str | list[str] = []
    layers_to_transform: int | list[int] = []

    def rank(self, module: str) -> float:
        return _by_pattern(self.rank_pattern, module, self.r)

    def scale(self, module: str) -> float:
        alpha, rank = _by_pattern(self.alpha_pattern, module, self.lora_alpha), self.rank(module)
        return float(alpha / (rank**0.5 if self.use_rslora else rank))

    def targets(self, module: str) -> bool:
        layers = self.layers_to_transform
        layers = [layers] if isinstance(layers, int) else layers
        if layers and not {str(layer) for layer in layers}.intersection(module.split(".")):
            return False
        named = self.target_modules == "all-linear" or _names(self.target_modules, module)
        return named and not _names(self.exclude_modules, module)


def _by_pattern(patterns: dict[str, Any], module: str, default: float) -> float:
    found = (value for key, value in patterns.items() if re.fullmatch(rf"(.*\.)?({key})", module))
    return next(found, default)


def _names(names: str | list[str], module: str) -> bool:
    if isinstance(names, str):
        return bool(re.fullmatch(names, module))
    return any(f".{module}".endswith(f".{name}") for name in names)


def half_names(module: str) -> list[str]:
    """Of the tensors that lead down to the adapter's rank, and up again."""
    return [f"base_model.model.{module}.lora_{half}.weight" for half in "AB"]


def read_adapter(folder: Path, unapplied: tuple[str, ...] = ()) -> dict[str, float]:
    """The scale of each module's change. `unapplied` names settings that a backend lacks."""
    config, weights = (folder / name for name in ADAPTER_FILES)
    settings = _read_settings(config, unapplied)
    with open_shard(weights) as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    if not shapes:
        raise BackendError(f"{weights}: there are no tensors")
    scales = {}
    for name in sorted(shapes):
        module = found[1] if (found := _HALF.fullmatch(name)) else ""
        down, up = (shapes.get(half, []) for half in half_names(module))
        if not (len(down) == len(up) == 2 and down[0] == up[1] > 0):
            raise BackendError(f"{weights}: {name} is not half of a projection's LoRA pair")
        try:
            if not settings.targets(module) or settings.rank(module) != down[0]:
                raise BackendError(
                    f"{config}: it does not describe {module}, whose shape has rank {down[0]}"
                )
            scales[module] = settings.scale(module)
        except re.error as error:
            raise BackendError(f"{config}: a pattern cannot be read: {error}") from None
    return scales


def _read_settings(config: Path, unapplied: tuple[str, ...]) -> _Settings:
    written = {key: value for key, value in read_json(config).items() if value is not None}
    understood = {*_NO_EFFECT, *_Settings.__struct_fields__}.difference(unapplied)
    for key, value in written.items():
        if value and key not in understood and value not in _CHOICES.get(key, ()):
            raise BackendError(
                f"{config}: {key} = {value!r} cannot be applied; merge the adapter into its model"
                " first"
            )
    try:
        return msgspec.convert(written, _Settings)
    except msgspec.ValidationError as error:
        raise BackendError(f"{config}: {error}") from None


def adapter_for(folder: Path, named: Path | None) -> Path | None:
    """As in transformers, an adapter that is saved in the model's folder is applied."""
    if not (folder / ADAPTER_FILES[0]).exists():
        return named
    if named and checkpoint.adapter_digest(named) != checkpoint.adapter_digest(folder):
        raise BackendError(f"{folder} holds an adapter already, so {named} cannot be applied too")
    if not named and hub.revision_of(folder):
        # transformers would apply it to another repository's weights.
        raise BackendError(
            f"{folder} holds an adapter that its weights may include already; copy the model to a"
            " folder of your own, with the adapter's files to apply it or without them to skip it"
        )
    return folder
