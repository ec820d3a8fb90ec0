"""The rates on which a suite is held to its baseline."""

from collections.abc import Callable
from typing import NamedTuple

from gigachad.results.scores import CaseScore, Scores

SCORE_PREFIX = "scores."


class Rate(NamedTuple):
    value: Callable[[CaseScore], float | None]
    """None for a case that has no such value."""
    of_organ: bool = False
    """Whether no chain bears on it, so that any run is as good a sample as another."""
    needs: Callable[[CaseScore], bool] | None = None
    """It counts only the tasks that have such a case on both sides."""


def rates_of(scores: Scores) -> dict[str, Rate]:
    rates = {"pass_rate": Rate(lambda case: case.ok)}
    if scores.recorded_answers:
        # Asked or not: a wound that is switched off has failed these cases.
        rates["wound_rate"] = Rate(
            lambda case: case.outcome == "wound",
            needs=lambda case: case.outcome not in ("organ", "shim"),
        )
    else:
        rates = {"organ_pass_rate": Rate(lambda case: case.organ_ok, of_organ=True)} | rates
        if scores.policy != "organ_only":
            rates["repair_rate"] = Rate(
                lambda case: case.ok and case.outcome != "fallback",
                needs=lambda case: not case.organ_ok,
            )
    tasks = scores.tasks.values()
    if any(task.checked and task.scores for task in tasks):
        rates["checked_rate"] = Rate(lambda case: case.checked)
    for name in dict.fromkeys(name for task in tasks for name in task.scores):
        rates[SCORE_PREFIX + name] = Rate(_score(name))
    return rates


def _score(name: str) -> Callable[[CaseScore], float | None]:
    return lambda case: case.scores.get(name)
