"""From a sweep's trials to its ranked rows, as `--format json` gives them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from gigachad.results.rates import SCORE_PREFIX, rates_of
from gigachad.results.scores import Scores, scores_of
from gigachad.results.side_by_side import Row, costs
from gigachad.results.stats import difference_interval, estimate, mean
from gigachad.tools.sweep.running import Trial
from gigachad.tools.sweep.significance import holm, sign_flip_p

FORMAT = 1
LEVEL = 0.05
PASS = "pass_rate"
Column = list[list[float]]
"""One score: by variant, its value on each task."""


def ranked(trials: Sequence[Trial]) -> dict[str, Any]:
    """Only variants that answered every task are ranked. The others follow, with no scores."""
    whole = [(trial, scores_of(trial.run)) for trial in trials if trial.run and not trial.error]
    values = [_by_task(scores) for _, scores in whole]
    names = list(values[0]) if values else []
    means = [[round(mean(own[name]), 12) for name in names] for own in values]
    drifts = [trial.findings.get("kl") or 0 for trial, _ in whole]
    order = sorted(range(len(whole)), key=lambda at: [*(-v for v in means[at]), drifts[at]])
    columns = {name: [values[at][name] for at in order] for name in names}
    # A scorer that only repeats another score is not one more comparison.
    same_as = {name: next(n for n in names if columns[n] == columns[name]) for name in names}
    chances = corrected_p({name: columns[name] for name in same_as.values()})
    rows = []
    for place, at in enumerate(order):
        trial, scores = whole[at]
        figures = {
            name: _figure(column[place], column[0], chances.get((same_as[name], 0, place)))
            for name, column in columns.items()
        }
        rank = 1 + sum(other[0] > means[at][0] for other in means)
        rows.append(_row(trial) | costs(scores) | {"rank": rank, "scores": figures})
    plan = trials[0].variant.plan
    return {
        "format": FORMAT,
        "suite": plan.suite,
        "policy": plan.policy,
        "tasks": len(plan.tasks),
        "keyed_tasks": next((_keyed_tasks(trial) for trial, _ in whole), None),
        "comparisons": len(chances),
        "same_as": same_as,
        "rows": rows + [_row(trial) for trial in trials if trial.error],
    }


def corrected_p(columns: dict[str, Column]) -> dict[tuple[str, int, int], float]:
    """By score and pair. Every pair counts, since any variant might have come out the best."""
    return holm(
        {
            (name, one, other): sign_flip_p(_differences(column[other], column[one]))
            for name, column in columns.items()
            for one, other in combinations(range(len(column)), 2)
        }
    )


def _by_task(scores: Scores) -> dict[str, list[float]]:
    """A task's runs are averaged first, so that more runs cannot feign more tasks."""
    tasks, found = scores.distinct, {}
    for name, rate in rates_of(scores).items():
        if name == PASS or name.startswith(SCORE_PREFIX):
            values = ([v for v in map(rate.value, runs) if v is not None] for runs in tasks)
            found[name] = [mean(runs) for runs in values if runs]
    return found


def _differences(own: list[float], best: list[float]) -> list[float]:
    return [mine - theirs for mine, theirs in zip(own, best, strict=True)]


def _figure(own: list[float], best: list[float], chance: float | None) -> Row:
    """The best has no `chance`, as it is not compared with itself."""
    if chance is None:
        return estimate(own) | dict.fromkeys(("difference", "difference_interval", "p", "real"))
    differences = _differences(own, best)
    return estimate(own) | {
        "difference": round(mean(differences), 12) + 0.0,
        "difference_interval": list(difference_interval(differences)),
        "p": chance,
        "real": chance <= LEVEL,
    }


def _keyed_tasks(trial: Trial) -> int:
    return len({result.task for result in trial.run or () if result.keyed})


def _row(trial: Trial) -> Row:
    variant, run = trial.variant, trial.run
    return {
        "rank": None,
        **variant.settings,
        "error": trial.error,
        "runs": max(map(len, variant.plan.runs.values())),
        "noisy": run.is_noisy if run else None,
        "fallbacks": sum(result.used_fallback for result in run) if run else None,
        "scores": {},
        **dict.fromkeys(("tokens_per_case", "calls_per_case", "seconds_per_case")),
        **trial.findings,
        "results": str(trial.folder) if trial.folder else None,
    }
