"""Phrases that gates and tables share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import floor, log10
from typing import Any

_HASH = re.compile("[0-9a-f]{12,}")
_RATES = {
    "pass_rate": "{} answers",
    "organ_pass_rate": "{} answers from the model alone",
    "checked_rate": "answers that pass the check",
    "repair_rate": "failures that are repaired",
    "wound_rate": "failures that a model repairs",
}


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], limit: int = 30) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - limit:,} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + more


def measure_of(keyed: int, tasks: int) -> str:
    """Only a key can say that an answer is right."""
    return {0: "checked", tasks: "right"}.get(keyed, "passed")


def rate_name(name: str, measure: str) -> str:
    return _RATES[name].format(measure) if name in _RATES else name.replace("scores.", "the score ")


def clipped(text: str, limit: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def percent(share: float) -> str:
    """Never 100% with a miss, nor 0% with a pass."""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def points(share: float) -> str:
    return f"{share * 100:.1f} points"


def with_interval(estimate: Mapping[str, Any]) -> str:
    if estimate["rate"] is None:
        return "-"
    low, high = estimate["interval"]
    return f"{percent(estimate['rate'])} ({low * 100:.1f}-{high * 100:.1f})"


def nats(kl: float, interval: Sequence[float] | None = None) -> str:
    """To four places, or as many as show two digits."""
    places = 4 if not 0 < kl < 1e-3 else min(12, 1 - floor(log10(kl)))
    low, high = (f"{bound:.{places}f}" for bound in interval or (0, 0))
    return f"{kl:.{places}f} ({low}-{high})" if interval and kl else f"{kl:.{places}f}"


def signed_difference(difference: float, interval: Sequence[float]) -> str:
    return f"{difference * 100:+.1f} ({interval[0] * 100:+.1f} to {interval[1] * 100:+.1f})"


def describe_changes(changed: Mapping[str, Sequence[str | None]]) -> str:
    """Name each part, with its values where they mean something to a reader."""
    return ", ".join(
        name
        if any(_HASH.fullmatch(value or "") for value in (old, new))
        else f"{name} ({clipped(old or 'absent', 90)} -> {clipped(new or 'absent', 90)})"
        for name, (old, new) in changed.items()
    )
