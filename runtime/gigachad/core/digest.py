"""Short content hashes for fingerprints."""

import hashlib
import json

import msgspec


def digest(value: object, *, sort_keys: bool = True) -> str:
    """Hash anything that can be written as JSON."""
    text = json.dumps(value, sort_keys=sort_keys, default=msgspec.to_builtins)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
