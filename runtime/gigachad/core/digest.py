"""Short content hashes for fingerprints."""

import hashlib
import json

import msgspec

_ENCODERS = {
    order: json.JSONEncoder(sort_keys=order, default=msgspec.to_builtins) for order in (False, True)
}


def digest(value: object, *, sort_keys: bool = True) -> str:
    """Hash anything that can be written as JSON."""
    text = _ENCODERS[sort_keys].encode(value)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
