"""What the backends that run on torch have in common."""

from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

from gigachad.backends.environment import CACHE_TOKENS, positive_setting

_LEAST_CACHE_TOKENS = 16_384
_CARD_BYTES_A_TOKEN = 1 << 20


def cache_tokens(device: Any = None) -> int:
    """Tokens that one model's batch may hold: by default, 16,384 for each 16 GiB of the card."""
    cuda = import_module("torch").cuda
    on_card = device.type == "cuda" if device else cuda.is_available()
    memory = cuda.get_device_properties(device).total_memory if on_card else 0
    usual = max(_LEAST_CACHE_TOKENS, memory // _CARD_BYTES_A_TOKEN)
    return positive_setting(CACHE_TOKENS, usual, most=2**24)


def unplanned_attention() -> AbstractContextManager[None]:
    """torch's attention without cuDNN's, which plans anew for every length."""
    attention = import_module("torch.nn.attention")
    kinds = attention.SDPBackend
    chosen: AbstractContextManager[None] = attention.sdpa_kernel(
        [kinds.FLASH_ATTENTION, kinds.EFFICIENT_ATTENTION, kinds.MATH]
    )
    return chosen
