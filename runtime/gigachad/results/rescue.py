"""Rescue, counted by distinct task: one task rescued four times is one task."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from gigachad.core.records import Result
from gigachad.results.stats import estimate
from gigachad.results.suite import SuiteRun, is_rescue, needed_repair

Attempts = list[Result]
"""The runs of one task in which a repair was tried."""


def rescue_summary(suite: SuiteRun) -> dict[str, Any]:
    attempted = [
        attempts
        for runs in suite.distinct
        if (attempts := [result for result in runs if needed_repair(result)])
    ]
    summary = _tally(attempted)
    summary["unrescued"] = [runs[0].task for runs in attempted if _rescuer(runs) is None]
    if suite.recorded_answers:

        def column(name: str) -> Callable[[Result], str]:
            return lambda result: str(suite.tasks[result.task].extra.get(name) or "all")

        summary["splits"] = {
            split: _tally(tasks)
            | {
                "by_route": _tally_by(tasks, lambda result: result.route),
                "by_kind": _tally_by(tasks, lambda result: result.organ_code or result.code),
                "by_source": _tally_by(tasks, column("source")),
            }
            for split, tasks in _grouped(attempted, column("split"))
        }
    return summary


def _rescuer(attempts: Attempts) -> str | None:
    """At least half of the attempts must pass, so that more runs do not raise the rate."""
    rescuers = [result.resolved_by for result in attempts if is_rescue(result)]
    if 2 * len(rescuers) < len(attempts):
        return None
    return "wound" if rescuers.count("wound") > rescuers.count("shim") else "shim"


def _tally(tasks: list[Attempts]) -> dict[str, Any]:
    rescuers = [_rescuer(attempts) for attempts in tasks]
    overall = estimate([rescuer is not None for rescuer in rescuers])
    attempts = [result for runs in tasks for result in runs]
    return {
        "tasks_attempted": len(tasks),
        "tasks_rescued": len(tasks) - rescuers.count(None),
        "by_shim": rescuers.count("shim"),
        "by_wound": rescuers.count("wound"),
        "rate": overall["rate"],
        "interval": overall["interval"],
        "shim_rate": estimate([rescuer == "shim" for rescuer in rescuers]),
        "wound_rate": estimate([rescuer == "wound" for rescuer in rescuers if rescuer != "shim"]),
        "attempts": len(attempts),
        "prompt_tokens": sum(result.prompt_tokens for result in attempts),
        "completion_tokens": sum(result.completion_tokens for result in attempts),
    }


def _grouped(
    tasks: list[Attempts], key: Callable[[Result], str]
) -> Iterable[tuple[str, list[Attempts]]]:
    groups = defaultdict(list)
    for attempts in tasks:
        groups[key(attempts[0])].append(attempts)
    return sorted(groups.items())


def _tally_by(tasks: list[Attempts], key: Callable[[Result], str]) -> dict[str, Any]:
    return {name: _tally(group) for name, group in _grouped(tasks, key)}
