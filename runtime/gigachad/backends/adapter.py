"""Checking a PEFT adapter. Whatever cannot be applied is refused, never skipped."""

import re
from pathlib import Path
from typing import Any

from gigachad.backends.checkpoint import ADAPTER_FILES, open_shard, read_json
from gigachad.core.errors import BackendError

# These ways of starting also change the base weights, which an adapter does not carry.
_CHANGES_BASE = ("pissa", "olora", "corda", "loftq", "lora_ga")
_UNAPPLIED = ("use_dora", "alora_invocation_tokens", "layer_replication")


def read_adapter(folder: Path, unapplied: tuple[str, ...] = ()) -> dict[str, Any]:
    """The settings of a plain LoRA adapter. `unapplied` names more options that a backend lacks."""
    config, weights = (folder / name for name in ADAPTER_FILES)
    settings = read_json(config)
    refused = [name for name in (*_UNAPPLIED, *unapplied) if settings.get(name)]
    if settings.get("peft_type", "LORA") != "LORA":
        refused.append("peft_type")
    if str(settings.get("init_lora_weights")).lower().startswith(_CHANGES_BASE):
        refused.append("init_lora_weights")
    if refused:
        raise BackendError(
            f"{config}: {refused[0]} = {settings[refused[0]]!r} cannot be applied; merge the"
            " adapter into its model first"
        )
    with open_shard(weights) as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    if not shapes:
        raise BackendError(f"{weights}: there are no tensors")
    for name in sorted(shapes):
        found = re.fullmatch(r"(.+_proj\.lora_)[AB]\.weight", name)
        stem = found[1] if found else name
        down, up = (shapes.get(f"{stem}{half}.weight", []) for half in "AB")
        if not (len(down) == len(up) == 2 and down[0] == up[1] > 0):
            raise BackendError(f"{weights}: {name} is not half of a projection's LoRA pair")
    return settings
