"""Keeping keys and addresses out of what is stored, printed or committed."""

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST = 8
"""Shorter values, such as `none` or `1`, are also ordinary words."""
_SECRET_SHAPE = re.compile(
    r"(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,500}(?=@)|\b(?:sk|hf|gsk|xai)[-_][\w-]{16,}"
    r"|(?<=[Bb]earer )[\w.~+/=-]{8,}|(?:(?<=key=)|(?<=token=))[\w.~+/%-]{8,}"
)
_ADDRESS = re.compile(r"@?\b[a-z][a-z0-9+.-]{1,20}://[^\s,]+", re.IGNORECASE)


def redacted(text: str) -> str:
    """Libraries quote requests in their errors, and errors reach traces and pull requests."""
    secrets = [
        (value.strip(), name) for name, value in os.environ.items() if _SECRET_NAME.search(name)
    ]
    for value, name in sorted(secrets, key=lambda secret: -len(secret[0])):
        if len(value) >= _SHORTEST:
            text = text.replace(value, f"[{name}]")
    return _SECRET_SHAPE.sub("[redacted]", text)


def host_of(spec: str) -> str | None:
    """The scheme, host and port of the address in a spec, if it has one."""
    found = _ADDRESS.search(spec)
    return "/".join(found[0].lstrip("@").lower().split("/")[:3]) if found else None


def without_address(spec: str) -> str:
    return _ADDRESS.sub("", spec)
