"""What differs between the setups of two results."""

from gigachad.backends.protocol import UNVERIFIED
from gigachad.core.records import CALLS
from gigachad.results.scores import Scores

Changes = dict[str, tuple[str | None, str | None]]


def changed_parts(old: Scores, new: Scores) -> Changes:
    """The parts of the fingerprint, and the settings, that differ: each with both values."""
    before, after = _parts(old), _parts(new)
    # The same weights under another name are no change; unverified ones are known by name alone.
    weights = [{n: v for n, v in side.items() if _is_weights(n)} for side in (before, after)]
    if weights[0] != weights[1] or UNVERIFIED in weights[0].values():
        before["model"], after["model"] = old.model, new.model
    if old.organ_repeatable and new.organ_repeatable:
        before["instruction_set"] = old.instruction_set
        after["instruction_set"] = new.instruction_set
    return {
        name: (before.get(name), after.get(name))
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and not (name.endswith(".revision") and weights[0] == weights[1])
        and (not _is_lazy_part(name) or (name in before and name in after))
    }


def _is_weights(name: str) -> bool:
    return name.endswith(".weights") and not _is_lazy_part(name)


def _is_lazy_part(name: str) -> bool:
    """Whether a part exists only in a run that happened to ask some model, or run some test."""
    if name.endswith(".answers_as"):
        return True
    return name.startswith(("fallback.", CALLS)) and name != "fallback.spec"


def _parts(scores: Scores) -> dict[str, str]:
    return scores.fingerprint | {
        "policy": scores.policy,
        "fallback": "on" if scores.fallback else "off",
        "seed": str(scores.seed),
    }
