"""Finding a figure in evidence, and in the text that quotes it."""

import re
from string import Formatter
from typing import Any

from gigachad.core.errors import GigachadError, unknown
from gigachad.tools.ledger.claims import FIGURE_SLOT, Claim


def figure_in(evidence: Any, claim: Claim) -> str:
    values = [_value_at(evidence, path) for path in claim.paths]
    try:
        return _Figures().format(claim.format, *values)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise GigachadError(f"format {claim.format!r} does not fit {values}: {error}") from None


class _Figures(Formatter):
    def check_unused_args(self, used_args: set[int | str], args: Any, kwargs: Any) -> None:
        # A format that ignored its values would agree with any evidence.
        if len(used_args) < len(args):
            raise ValueError("it must show each value")

    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec)
        if format_spec.endswith("%") and 0 < value < 1 and float(text[:-1]) in (0, 100):
            raise ValueError(f"it rounds to {text}; show more digits")
        return text


def _value_at(value: Any, path: str) -> Any:
    """Steps are keys and list indices, joined by dots. A key may hold dots of its own."""
    rest = path
    while rest:
        if isinstance(value, list):
            value = {str(index): value[index] for index in range(-len(value), len(value))}
        keys = list(value) if isinstance(value, dict) else []
        fitting = [key for key in keys if f"{rest}.".startswith(f"{key}.")]
        if not fitting:
            raise GigachadError(f"{path}: {unknown('key', rest.partition('.')[0], keys)}")
        key = max(fitting, key=len)
        value, rest = value[key], rest[len(key) + 1 :]
    if value is None or isinstance(value, dict | list):
        inside = f"; it holds {', '.join(value)}" if isinstance(value, dict) else ""
        raise GigachadError(f"{path} is not one value{inside}")
    return value


def is_quoted(text: str, claim: Claim) -> bool:
    """Lines may wrap anywhere. 5% is not quoted by 15% or 0.5%, nor 19 by 19.5."""
    words = claim.quote.replace(FIGURE_SLOT, claim.figure).split()
    wording = r"\s+".join(map(re.escape, words))
    before = r"(?<!\d)(?<!\d[.,])" if words[0][0].isdigit() else ""
    after = r"(?![.,]?\d)" if words[-1][-1].isdigit() else ""
    return re.search(before + wording + after, text) is not None
