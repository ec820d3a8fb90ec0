"""The tables that end a run, drawn from its summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from gigachad.results.drift_tables import suite_drift_blocks
from gigachad.results.explanation import explanation_blocks
from gigachad.results.metric_tables import metric_blocks
from gigachad.results.page import Block, Heading, Lines, Table
from gigachad.results.wording import (
    describe_changes,
    listed,
    percent,
    plural,
    signed_difference,
    with_interval,
)

Json = dict[str, Any]
_MOST_FIELDS = 30
_STATUS = {"pass": "pass", "fail": "FAIL", "not_judged": "not judged"}


def terminal_blocks(summary: Json) -> Iterator[Block]:
    """The gates come last, where the eye lands."""
    yield from explanation_blocks(summary)
    yield from _suite_blocks(summary)
    if gates := summary["gates"]:
        width = max(len(gate["name"]) for gate in gates)
        yield Heading(_tally(gates))
        yield Lines(
            [
                f"{_STATUS[gate['status']]:<10}  {gate['name']:<{width}}  {gate['detail']}"
                for gate in sorted(gates, key=lambda gate: gate["status"] == "fail")
            ]
        )


def markdown_blocks(summary: Json) -> Iterator[Block]:
    """The red gates come first among them."""
    gates = sorted(summary["gates"], key=lambda gate: gate["status"] != "fail")
    yield from explanation_blocks(summary)
    yield Heading(_tally(gates))
    yield Table(
        ["gate", "status", "detail"],
        [[gate["name"], _STATUS[gate["status"]], gate["detail"]] for gate in gates],
    )
    yield from _suite_blocks(summary)


def _tally(gates: list[Json]) -> str:
    counts = Counter(gate["status"] for gate in gates)
    return (
        f"Gates: {'RED' if counts['fail'] else 'green'} ({counts['fail']} failed,"
        f" {counts['pass']} passed, {counts['not_judged']} not judged)"
    )


def _suite_blocks(summary: Json) -> Iterator[Block]:
    for name, suite in summary["suites"].items():
        scope = plural(suite["tasks_in_suite"], "task")
        if suite["partial"]:
            scope = f"partial run, {suite['tasks']:,} of {scope}"
        yield Heading(
            f"{name}: {scope} x {plural(len(suite['runs']), 'run')}, policy {suite['policy']},"
            f" profile {summary['profile']}, {suite['model']}"
        )
        yield Lines([suite["reading"]] if suite["reading"] else [])
        yield _runs_table(suite)
        yield Lines([*_rate_lines(suite), *_check_lines(suite), *_rescue_lines(suite)])
        if len(suite["routes"]) > 1 and not suite["recorded_answers"]:
            yield _routes_table(suite["routes"])
        yield from metric_blocks(suite)
        yield from _field_blocks(suite)
        for split, tally in suite["rescue"].get("splits", {}).items():
            yield Heading(f"{name}: {split.replace('_', '-')} tasks")
            yield _rescue_table(tally)
        if comparison := summary["comparisons"].get(name):
            yield Heading(f"{name} against its baseline")
            yield from _comparison_blocks(comparison)
        yield from suite_drift_blocks(name, suite)


def _measure(suite: Json) -> str:
    """Only a key can say that an answer is right."""
    return {0: "checked", suite["tasks"]: "right"}.get(suite["keyed_tasks"], "passed")


def _has_both(suite: Json) -> bool:
    return bool(suite["keyed_tasks"] and suite["checked_rate"]["tasks"])


def _runs_table(suite: Json) -> Table:
    """A column stands only where the suite can fill it."""
    runs, repairs = suite["runs"], suite["policy"] != "organ_only"

    def shares(count: str) -> list[str]:
        return [f"{run[count]}/{run['total']}" for run in runs]

    def counts(name: str) -> list[int]:
        return [run[name] for run in runs]

    columns: dict[str, Sequence[object]] = {"run": counts("run")}
    if _has_both(suite):
        columns["checked"] = shares("checked")
    columns[_measure(suite)] = shares("passed")
    if repairs and not suite["recorded_answers"]:
        columns["organ alone"] = shares("organ_passed")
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


def _check_lines(suite: Json) -> Iterator[str]:
    if 0 < suite["keyed_tasks"] < suite["tasks"]:
        unkeyed = plural(suite["tasks"] - suite["keyed_tasks"], "task")
        yield f"{suite['keyed_tasks']:,} tasks are scored by a key, and {unkeyed} only checked"
    if _has_both(suite):
        checked, wrong, refused = (
            sum(run[name] for run in suite["runs"])
            for name in ("checked", "checked_but_wrong", "right_but_unchecked")
        )
        line = f"{wrong:,} of the {plural(checked, 'answer')} that passed the check were wrong"
        yield line + (f"; {refused:,} that failed it were right" if refused else "")


def _rate_lines(suite: Json) -> Iterator[str]:
    distinct = suite["pass_rate"]["tasks"]
    if copies := suite["tasks"] - distinct:
        yield f"{plural(copies, 'repeat')} under another id: rates count each distinct task once"
    if suite["recorded_answers"] and (sound := max(run["organ_passed"] for run in suite["runs"])):
        yield f"not a test of rescue: {plural(sound, 'recorded answer')} already passing"
    for label, stem in (("pass", ""), ("organ pass", "organ_")):
        if not (stem and (suite["recorded_answers"] or suite["policy"] == "organ_only")):
            line = f"{with_interval(suite[f'{stem}pass_rate'])} {_measure(suite)}"
            yield f"{label} rate (95% interval over tasks): {line}"
    if suite["pass_at"]:
        yield ", ".join(f"pass@{k} {with_interval(rate)}" for k, rate in suite["pass_at"].items())
    if len(suite["pass_at"]) == 1 < len(suite["runs"]):
        yield "pass@k needs independent samples: give the organ a temperature in gigachad.toml"


def _rescue_lines(suite: Json) -> Iterator[str]:
    rescue = suite["rescue"]
    if not rescue["tasks_attempted"]:
        yield from ["rescue: no repair was needed"] * (suite["policy"] != "organ_only")
        return
    attempted = plural(rescue["tasks_attempted"], "distinct task")
    yield (
        f"rescue: {rescue['tasks_rescued']:,} of {attempted}, {with_interval(rescue)};"
        f" {rescue['by_shim']:,} by the shim, {rescue['by_wound']:,} by the wound"
    )


def _routes_table(routes: Json) -> Table:
    columns = {"pass": "pass_rate", "organ pass": "organ_pass_rate"}
    rows = [
        [
            route,
            rates["pass_rate"]["tasks"],
            *(with_interval(rates[key]) for key in columns.values()),
        ]
        for route, rates in routes.items()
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
    return Table(["", "rescued", "by shim", "by wound, of the rest", "tokens in/out a try"], rows)


def _share(part: int, whole: int, estimate: Json) -> str:
    return f"{part}/{whole} {with_interval(estimate)}" if whole else "-"


def _comparison_blocks(comparison: Json) -> Iterator[Block]:
    rates = comparison["rates"].items()
    yield Table(
        ["", "tasks", "baseline", "now", "points (95% interval)", "rule"],
        [
            [
                name.replace("_", " "),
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
        f"{name.replace('_', ' ')} not compared: {change['not_compared']}"
        for name, change in rates
        if "not_compared" in change
    ]
    flips = [f"{way}: {listed(comparison[way])}" for way in ("lost", "gained") if comparison[way]]
    changes = describe_changes(comparison["changed_values"])
    yield Lines(
        [
            *lines,
            *(flips or ["no task flipped"]),
            f"fingerprint changed: {changes}" if changes else "fingerprint unchanged",
        ]
    )
