"""Turning the faults found in an answer into a verdict."""

from collections.abc import Iterable
from typing import NamedTuple

from gigachad.core.verdict import PASS, Verdict

_REASONS_SHOWN = 4


class Fault(NamedTuple):
    code: str
    reason: str
    field: str | None = None
    """The top-level field at fault, or None for the whole answer."""


def verdict_of(faults: Iterable[Fault], shape: bool | None = None) -> Verdict:
    """The first fault gives the code."""
    found = list(faults)
    if not found:
        return Verdict(True, PASS.code, PASS.reason, shape=shape)
    reasons = list(dict.fromkeys(fault.reason for fault in found))
    if len(reasons) > _REASONS_SHOWN:
        reasons[_REASONS_SHOWN:] = [f"and {len(reasons) - _REASONS_SHOWN} more"]
    fields = tuple(dict.fromkeys(fault.field for fault in found if fault.field is not None))
    whole = any(fault.field is None for fault in found)
    return Verdict(False, found[0].code, "; ".join(reasons), () if whole else fields, shape)


def brief(value: object, limit: int = 60) -> str:
    """Quote a value in a reason."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."
