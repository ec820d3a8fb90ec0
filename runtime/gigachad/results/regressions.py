"""The gates that set a suite against its baseline."""

from collections.abc import Iterator

from gigachad.core.records import Gate
from gigachad.core.settings import Gates
from gigachad.results.comparison import Comparison, RateChange, rate_names
from gigachad.results.gates import gate
from gigachad.results.scores import Scores
from gigachad.results.suite import SuiteRun
from gigachad.results.wording import listed, percent, plural, points


def tasks_gate(suite: SuiteRun, comparison: Comparison, advice: str | None) -> Gate:
    name = f"{suite.name}.tasks"
    vanished = [task for task in comparison.old.tasks if task not in suite.tasks]
    changed = [task for task in comparison.unpaired if task in comparison.old.tasks]
    faults = [
        f"{plural(len(names), 'baseline task')} {verb}: {listed(names)}"
        for names, verb in ((vanished, "vanished"), (changed, "changed"))
        if names
    ]
    if not suite.full:
        scope = f"a partial run, of {len(suite.results):,} of {plural(len(suite.tasks), 'task')}"
        return Gate(name, "not_judged", "; ".join([scope, *faults]))
    if faults:
        remedy = [f"if that is meant, {advice}"] if advice else []
        return Gate(name, "fail", "; ".join(faults + remedy))
    return Gate(name, "pass", f"the baseline's {plural(len(comparison.old.tasks), 'task')} stand")


def rate_gates(suite: SuiteRun, new: Scores, comparison: Comparison | None) -> Iterator[Gate]:
    for rate in rate_names(new):
        change = comparison.rates[rate] if comparison else "there was no baseline to compare with"
        name = f"{suite.name}.{rate}"
        if isinstance(change, str):
            yield Gate(name, "not_judged", change)
            continue
        scope = f"{plural(change.tasks, 'task')} x {plural(change.new_runs, 'run')}"
        if change.old_runs != change.new_runs:
            scope += f" against {change.old_runs:,}"
        if not suite.full:
            scope += " (a partial run)"
        detail = f"{percent(change.old)} -> {percent(change.new)} on {scope}; {_rule(change)}"
        if change.worse:
            yield Gate(name, "fail", f"{detail}; lost: {listed(change.lost)}")
        elif change.rule == "noisy" and change.smallest_drop is None and change.difference < 0:
            yield Gate(name, "not_judged", f"{detail}; lost: {listed(change.lost)}")
        else:
            yield Gate(name, "pass", detail)


def _rule(change: RateChange) -> str:
    if change.p_value is None:
        rule, about = f"exact rule, margin {points(change.margin)}", ""
    else:
        chance = "p < 0.001" if change.p_value < 0.001 else f"p = {change.p_value:.3f}"
        rule, about = f"paired test for noise, {chance}", "about "
    if change.smallest_drop is None:
        return f"{rule}; the baseline has too few passes here to catch any drop"
    return f"{rule}; smallest drop it would catch: {about}{points(change.smallest_drop)}"


def cost_gates(comparison: Comparison, limits: Gates) -> Iterator[Gate]:
    for cost, limit in (
        ("tokens", limits.max_token_growth),
        ("calls", limits.max_call_growth),
        ("seconds", limits.max_time_growth),
    ):
        if limit is not None:
            yield _cost_gate(comparison, cost, limit)


def _cost_gate(comparison: Comparison, cost: str, limit: float) -> Gate:
    name = f"{comparison.new.suite}.{cost}"
    runs = [sides for task in comparison.matched.values() for sides in task]
    if comparison.obstacle or not runs:
        return Gate(name, "not_judged", comparison.obstacle or "no run in common with the baseline")
    if cost == "seconds":
        if not len(runs) == comparison.old.case_count == comparison.new.case_count:
            return Gate(name, "not_judged", "the baseline was timed on other tasks or runs")
        old, new = comparison.old.seconds_per_case, comparison.new.seconds_per_case
    else:
        old, new = (sum(getattr(sides[i], cost) for sides in runs) / len(runs) for i in (0, 1))
    if cost == "tokens" and not (old and new):
        return Gate(name, "not_judged", "a backend reported no token counts")
    if cost == "seconds" and not old:
        return Gate(name, "not_judged", "the baseline took no measurable time")
    growth = f" ({new / old - 1:+.1%})" if old else ""
    digits = 4 if cost == "seconds" else 2
    detail = f"{old:,.{digits}f} -> {new:,.{digits}f} {cost} a case{growth}; allowed: {limit:+.1%}"
    return gate(name, new > old * (1 + limit) * (1 + 1e-12), detail)
