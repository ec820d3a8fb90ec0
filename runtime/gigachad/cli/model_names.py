"""Models as the commands that read logits take them."""

import os

HELP = "a folder, a Hugging Face id, or a spec that gives logits"


def spec_of(name: str) -> str:
    is_spec = ":" in name and not os.path.exists(name)  # noqa: PTH110 - Path's raises if too long
    return name if is_spec else f"cpu:{name}"
