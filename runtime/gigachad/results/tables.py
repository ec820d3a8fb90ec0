"""A suite's tables, drawn from the run's summary."""

from collections.abc import Iterator, Sequence
from typing import Any

from gigachad.results.drift_tables import suite_drift_blocks
from gigachad.results.metric_tables import metric_blocks
from gigachad.results.page import Block, Heading, Lines, Table
from gigachad.results.wording import (
    describe_changes,
    listed,
    measure_of,
    percent,
    plural,
    rate_name,
    signed_difference,
    with_interval,
)

Json = dict[str, Any]
_MOST_FIELDS = 30


def table_blocks(summary: Json, name: str) -> Iterator[Block]:
    """Those that the suite's headline leaves out."""
    suite = summary["suites"][name]
    yield Heading(f"{name} in detail")
    if suite["policy"] != "pick":
        yield runs_table(suite)
    if len(suite["routes"]) > 1 and not suite["recorded_answers"]:
        yield _routes_table(suite)
    yield from metric_blocks(suite)
    yield from _field_blocks(suite)
    for split, tally in suite["rescue"].get("splits", {}).items():
        yield Heading(f"{name}: {split.replace('_', '-')} tasks")
        yield _rescue_table(tally)
    if comparison := summary["comparisons"].get(name):
        yield Heading(f"{name} against its baseline")
        yield from _comparison_blocks(suite, comparison)
    if not is_red(summary, name):
        yield from suite_drift_blocks(name, suite)


def is_red(summary: Json, name: str) -> bool:
    failed = (gate["name"] for gate in summary["gates"] if gate["status"] == "fail")
    return any(gate.startswith(f"{name}.") for gate in failed)


def measure(suite: Json) -> str:
    return measure_of(suite["keyed_tasks"], suite["tasks"])


def has_both(suite: Json) -> bool:
    return bool(suite["keyed_tasks"] and suite["checked_rate"]["tasks"])


def runs_table(suite: Json) -> Table:
    """A column stands only where the suite can fill it."""
    runs, repairs = suite["runs"], suite["policy"] != "organ_only"

    def shares(count: str) -> list[str]:
        return [f"{run[count]}/{run['total']}" for run in runs]

    def counts(name: str) -> list[int]:
        return [run[name] for run in runs]

    columns: dict[str, Sequence[object]] = {"run": counts("run")}
    if has_both(suite):
        columns["checked"] = shares("checked")
    columns[measure(suite)] = shares("passed")
    if repairs and not suite["recorded_answers"]:
        columns["model alone"] = shares("organ_passed")
    if repairs:
        columns |= {
            "fallbacks": counts("fallbacks"),
            "repair attempts": counts("repair_attempts"),
            "rescues": counts("repair_rescues"),
        }
    if suite["policy"] == "pick":
        picks = ["/".join(map(str, run["chain_picks"].values())) for run in runs]
        columns |= {"picks only/repair/fallback": picks, "out of reach": counts("out_of_reach")}
    columns |= {name: counts(name) for name in ("errors", "missing") if any(counts(name))}
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _routes_table(suite: Json) -> Table:
    columns = {measure(suite): "pass_rate"}
    if suite["policy"] != "organ_only":
        columns["model alone"] = "organ_pass_rate"
    rows = [
        [
            route,
            rates["pass_rate"]["tasks"],
            *(with_interval(rates[key]) for key in columns.values()),
        ]
        for route, rates in suite["routes"].items()
    ]
    return Table(["route", "tasks", *columns], rows)


def _field_blocks(suite: Json) -> Iterator[Block]:
    """Where each task has keys of its own, as in JSON repair, rare ones are left out."""
    fields = suite["fields"]
    shown = list(fields)
    if len(shown) > _MOST_FIELDS:
        common = sorted(shown, key=lambda field: -fields[field]["tasks"])[:_MOST_FIELDS]
        shown = [field for field in common if fields[field]["tasks"] > 2]
    rows = [[field, fields[field]["tasks"], with_interval(fields[field])] for field in shown]
    yield Table(["field", "tasks", "right (95% interval)"], rows)
    if shown and len(shown) < len(fields):
        yield Lines([f"summary.json has {plural(len(fields) - len(shown), 'more field')}"])


def _rescue_table(split: Json) -> Table:
    groups = [("all", split)] + [
        (f"{label} {name}", tally)
        for label in ("route", "kind", "source")
        if label != "source" or len(split["by_source"]) > 1
        for name, tally in split[f"by_{label}"].items()
    ]
    rows = [
        [
            label,
            _share(tally["tasks_rescued"], tally["tasks_attempted"], tally),
            _share(tally["by_shim"], tally["tasks_attempted"], tally["shim_rate"]),
            _share(tally["by_wound"], tally["wound_rate"]["tasks"], tally["wound_rate"]),
            "/".join(
                f"{tally[f'{side}_tokens'] / tally['attempts']:.0f}"
                for side in ("prompt", "completion")
            ),
        ]
        for label, tally in groups
    ]
    ways = ["by syntax repair", "by model repair, of the rest"]
    return Table(["", "rescued", *ways, "tokens in/out a try"], rows)


def _share(part: int, whole: int, estimate: Json) -> str:
    return f"{part}/{whole} {with_interval(estimate)}" if whole else "-"


def _comparison_blocks(suite: Json, comparison: Json) -> Iterator[Block]:
    rates = [
        (rate_name(name, measure(suite)), change)
        for name, change in comparison["rates"].items()
        if name != "organ_pass_rate" or suite["policy"] != "organ_only"
    ]
    yield Table(
        ["", "tasks", "baseline", "now", "points (95% interval)", "rule"],
        [
            [
                name,
                change["tasks"],
                percent(change["old"]),
                percent(change["new"]),
                signed_difference(change["difference"], change["interval"]),
                change["rule"],
            ]
            for name, change in rates
            if "not_compared" not in change
        ],
    )
    lines = [
        f"{name} not compared: {change['not_compared']}"
        for name, change in rates
        if "not_compared" in change
    ]
    flips = [f"{way}: {listed(comparison[way])}" for way in ("lost", "gained") if comparison[way]]
    changes = describe_changes(comparison["changed_values"])
    yield Lines(
        [
            *lines,
            *(flips or ["no task flipped"]),
            f"changed: {changes or 'nothing that the baseline records'}",
        ]
    )
