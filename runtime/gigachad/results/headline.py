"""One suite in a few lines: its rate, and whatever makes that rate mean less than it seems."""

from collections.abc import Iterator
from typing import Any

from gigachad.results.drift_tables import suite_drift_blocks
from gigachad.results.page import Block, Heading, Lines
from gigachad.results.tables import has_both, is_red, measure, runs_table
from gigachad.results.wording import describe_changes, percent, plural, with_interval

Json = dict[str, Any]


def headline_blocks(summary: Json, name: str) -> Iterator[Block]:
    suite, comparison = summary["suites"][name], summary["comparisons"].get(name)
    scope = plural(suite["tasks_in_suite"], "task")
    if suite["partial"]:
        scope = f"partial run, {suite['tasks']:,} of {scope}"
    policy = "" if suite["policy"] == "organ_only" else f" policy {suite['policy']},"
    yield Heading(
        f"{name}: {scope} x {plural(len(suite['runs']), 'run')},{policy}"
        f" profile {summary['profile']}, {suite['model']}"
    )
    if suite["policy"] == "pick":  # Each run learns from the last, so their mean tells little.
        yield runs_table(suite)
    lines = [*_rate_lines(suite, comparison), *_check_lines(suite), *_repair_lines(suite)]
    if comparison and name not in summary["explanations"]:
        lines += _change_lines(comparison)
    yield Lines([*lines, *filter(None, [suite["reading"]])])
    if is_red(summary, name):
        yield from suite_drift_blocks(name, suite)


def _rate_lines(suite: Json, comparison: Json | None) -> Iterator[str]:
    changes = comparison["rates"] if comparison else {}
    yield _rate(suite, "pass_rate", "passed", changes)
    if suite["policy"] != "organ_only" and not suite["recorded_answers"]:
        yield "model alone: " + _rate(suite, "organ_pass_rate", "organ_passed", changes)
    others = [
        f"{name} {percent(metric['value'])}"
        for name, metric in suite["metrics"].items()
        if name.isidentifier() and metric["tasks"]  # Those of one class or slice have a dot.
    ]
    if len(others) > 1:
        yield "scores: " + ", ".join(others)
    if copies := suite["tasks"] - suite["pass_rate"]["tasks"]:
        yield f"{plural(copies, 'repeat')} under another id: rates count each distinct task once"
    if suite["pass_at"]:
        yield ", ".join(f"pass@{k} {with_interval(rate)}" for k, rate in suite["pass_at"].items())
    if len(suite["pass_at"]) == 1 < len(suite["runs"]):
        yield "pass@k needs independent samples: set a temperature in gigachad.toml"


def _rate(suite: Json, name: str, count: str, changes: Json) -> str:
    """Over several runs there is no count, which would pass for one of tasks."""
    rate, (run, *later) = suite[name], suite["runs"]
    share = (
        f"{run[count]:,}/{run['total']:,} " if run["total"] == rate["tasks"] and not later else ""
    )
    line = f"{share}{measure(suite)}: {with_interval(rate).replace('(', '(95% interval ')}"
    if (difference := changes.get(name, {}).get("difference")) is None:
        return line
    return f"{line}, {difference * 100:+.1f} points against the baseline"


def _check_lines(suite: Json) -> Iterator[str]:
    if 0 < suite["keyed_tasks"] < suite["tasks"]:
        unkeyed = plural(suite["tasks"] - suite["keyed_tasks"], "task")
        yield f"{suite['keyed_tasks']:,} tasks are scored by a key, and {unkeyed} only checked"
    if has_both(suite):
        checked, wrong, refused = (
            sum(run[name] for run in suite["runs"])
            for name in ("checked", "checked_but_wrong", "right_but_unchecked")
        )
        line = f"{wrong:,} of the {plural(checked, 'answer')} that passed the check were wrong"
        yield line + (f"; {refused:,} that failed it were right" if refused else "")


def _repair_lines(suite: Json) -> Iterator[str]:
    rescue, runs = suite["rescue"], suite["runs"]
    if suite["recorded_answers"] and (sound := max(run["organ_passed"] for run in runs)):
        yield f"not a test of repair: {plural(sound, 'recorded answer')} already passing"
    if rescue["tasks_attempted"]:
        attempted = plural(rescue["tasks_attempted"], "distinct task")
        yield (
            f"repair rescued {rescue['tasks_rescued']:,} of {attempted}, {with_interval(rescue)}:"
            f" {rescue['by_shim']:,} by syntax repair, {rescue['by_wound']:,} by model repair"
        )
    elif suite["policy"] != "organ_only":
        yield "no repair was needed"
    if fallbacks := sum(run["fallbacks"] for run in runs):
        answers = plural(sum(run["total"] for run in runs), "answer")
        yield f"the fallback was asked for {fallbacks:,} of {answers}"


def _change_lines(comparison: Json) -> Iterator[str]:
    lost, gained = len(comparison["lost"]), len(comparison["gained"])
    if lost or gained:
        yield f"{plural(lost, 'task')} got worse, and {gained:,} better"
    if changes := describe_changes(comparison["changed_values"]):
        yield f"changed: {changes}"
