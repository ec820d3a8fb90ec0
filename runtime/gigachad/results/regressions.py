"""The gates that set a suite against its baseline."""

from collections.abc import Iterator

from gigachad.core.records import Gate
from gigachad.core.settings import Gates
from gigachad.results.comparison import Comparison, RateChange
from gigachad.results.gates import gate
from gigachad.results.paired import judge_gain
from gigachad.results.rates import rates_of
from gigachad.results.scores import Scores
from gigachad.results.stats import mean
from gigachad.results.suite import SuiteRun, is_error, is_missing
from gigachad.results.wording import listed, percent, plural, points


def tasks_gate(suite: SuiteRun, comparison: Comparison, advice: str | None) -> Gate:
    """The trace holds every task, so a partial run too notices one that is gone or changed."""
    name, stored, tasks = f"{suite.name}.tasks", comparison.old.tasks, suite.tasks
    unknown = {*suite.plan.unseen, *(r.task for r in suite if is_error(r) or is_missing(r))}
    differences = {
        ("baseline task", "vanished"): [
            task for task in stored if task not in tasks and task not in unknown
        ],
        ("baseline task", "changed"): [
            task
            for task in stored
            if task in tasks and task not in unknown and tasks[task].content != stored[task].content
        ],
        ("task", "not in the baseline"): [task for task in suite.results if task not in stored],
    }
    faults = [
        f"{plural(len(names), noun)} {verb}: {listed(names)}"
        for (noun, verb), names in differences.items()
        if names
    ]
    if faults:
        whole = "" if suite.full else " from a run of every task,"
        remedy = [f"if that is meant,{whole} {advice}"] if advice else []
        return Gate(name, "fail", "; ".join(faults + remedy))
    detail = f"the baseline's {plural(len(stored), 'task')} stand"
    return Gate(
        name, "pass", detail if suite.full else f"{detail}; {len(suite.results):,} were run"
    )


def rate_gates(
    suite: SuiteRun, new: Scores, comparison: Comparison | None, limits: Gates
) -> Iterator[Gate]:
    """With no baseline there is nothing to judge here, and the baseline's own gate is red."""
    if comparison is None:
        for rate in (name for name in rates_of(new) if name.endswith("pass_rate")):
            yield Gate(
                f"{suite.name}.{rate}", "not_judged", "there was no baseline to compare with"
            )
        return
    for rate, change in comparison.rates.items():
        name = f"{suite.name}.{rate}"
        if isinstance(change, str):
            yield Gate(name, "not_judged", change)
            continue
        scope = f"{plural(change.tasks, 'task')} x {plural(change.new_runs, 'run')}"
        if change.old_runs != change.new_runs:
            scope += f" against {change.old_runs:,}"
        if not suite.full:
            scope += " (a partial run)"
        moved = f"{percent(change.old)} -> {percent(change.new)} on {scope}"
        yield gate(name, change.worse, "; ".join([moved, *_remarks(suite, change)]))
        if rate == "pass_rate" and limits.min_gain is not None:
            yield _gain_gate(comparison, limits.min_gain, moved)


def _remarks(suite: SuiteRun, change: RateChange) -> Iterator[str]:
    rule = f"noisy, standard error {points(change.error)}" if change.rule == "noisy" else "exact"
    yield f"{rule}, margin {points(change.margin)}"
    if change.old <= change.margin:
        yield "the baseline has too few passes here to show a drop"
    if change.worse and change.rule == "noisy" and _may_be_noise(change):
        yield (
            "noise could explain it, but it has not been shown to: for more runs, raise"
            f" gates.{suite.name}.max_runs, and record the baseline again if it has few"
        )
    if not change.worse and change.error > change.margin:
        yield (
            "noise this large could hide a loss over the margin: record the baseline again, with"
            f" a higher gates.{suite.name}.max_runs if that is what stopped it"
        )
    if change.worse:
        yield f"lost: {listed(change.lost)}"


def _may_be_noise(change: RateChange) -> bool:
    return not change.decided or -change.difference < 2 * change.error


def _gain_gate(comparison: Comparison, least: float, moved: str) -> Gate:
    rate = comparison.gated["pass_rate"]
    pairs, noise = list(comparison.pairs(rate).values()), comparison.noise(rate)
    finding = judge_gain(pairs, least, comparison.margin, noise)
    beyond = f", and clear of a standard error of {points(finding.error)}" if any(noise) else ""
    detail = f"{moved}; it must gain {points(least)}{beyond}"
    return gate(f"{comparison.new.suite}.min_gain", finding.worse, detail)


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
    tasks = [runs for runs in comparison.matched.values() if runs]
    if not tasks:
        return Gate(name, "not_judged", "no run in common with the baseline")
    if cost == "seconds":
        old, new = comparison.old.seconds_per_case, comparison.new.seconds_per_case
        if comparison.old.tasks.keys() != comparison.new.tasks.keys():
            return Gate(name, "fail", "the baseline was timed on other tasks; run all of them")
        if not old:
            return Gate(name, "not_judged", "the baseline took no measurable time")
    else:
        old, new = (
            mean([mean([getattr(sides[side], cost) for sides in runs]) for runs in tasks])
            for side in (0, 1)
        )
    if cost == "tokens" and not (old and new):
        lack = "a backend reported no token counts; use one that does, or unset max_token_growth"
        return Gate(name, "fail", lack)
    growth = f" ({new / old - 1:+.1%})" if old else ""
    digits = 4 if cost == "seconds" else 2
    detail = f"{old:,.{digits}f} -> {new:,.{digits}f} {cost} a case{growth}; allowed: {limit:+.1%}"
    return gate(name, new > old * (1 + limit) * (1 + 1e-12), detail)
