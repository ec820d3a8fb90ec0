"""Several results in one table. For each suite, the first that has it is the reference."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gigachad.core.settings import Gates
from gigachad.results.comparison import Comparison, RateChange
from gigachad.results.page import Block, Heading, Lines, Table
from gigachad.results.scores import Scores
from gigachad.results.stats import estimate_by_task
from gigachad.results.wording import (
    describe_changes,
    listed,
    plural,
    signed_difference,
    with_interval,
)

Row = dict[str, Any]
COST_HEADERS = ("tokens a case", "seconds a case")
_RATES = ("pass_rate", "organ_pass_rate")


def side_by_side(sources: Sequence[tuple[str, dict[str, Scores]]]) -> list[Row]:
    rows = []
    for suite in dict.fromkeys(suite for _, suites in sources for suite in suites):
        (reference, first), *others = [
            (label, suites[suite]) for label, suites in sources if suite in suites
        ]
        rows.append(_row(reference, first))
        for label, scores in others:
            comparison = Comparison(first, scores, Gates().margin)
            rows.append(_row(label, scores) | _differences(reference, comparison))
    return rows


def _row(label: str, scores: Scores) -> Row:
    tasks = scores.distinct
    outcomes = Counter(case.outcome for runs in tasks for case in runs)
    organ = [] if scores.recorded_answers else tasks
    return {
        "suite": scores.suite,
        "result": label,
        "tasks": len(tasks),
        "runs": scores.run_count,
        "errors": outcomes["error"],
        "missing": outcomes["missing"],
        "pass_rate": estimate_by_task([case.ok for case in runs] for runs in tasks),
        "organ_pass_rate": estimate_by_task([case.organ_ok for case in runs] for runs in organ),
        **costs(scores),
        "against": None,
        "paired_tasks": None,
        "differences": {},
        "lost": [],
        "gained": [],
        "changed": {},
    }


def costs(scores: Scores) -> Row:
    cases = [case for runs in scores.distinct for case in runs]
    arrived = max(1, sum(case.outcome != "missing" for case in cases))
    return {
        "tokens_per_case": sum(case.tokens for case in cases) / arrived or None,
        "calls_per_case": sum(case.calls for case in cases) / arrived,
        "seconds_per_case": scores.seconds_per_case,
    }


def _differences(reference: str, comparison: Comparison) -> Row:
    lost, gained = comparison.flipped()
    return {
        "against": reference,
        "paired_tasks": len(comparison.shared),
        "differences": {
            name: {key: getattr(change, key) for key in ("difference", "interval", "new_runs")}
            for name, change in comparison.rates.items()
            if isinstance(change, RateChange)
        },
        "lost": lost,
        "gained": gained,
        "changed": comparison.changed,
    }


def blocks(rows: Sequence[Row]) -> Iterator[Block]:
    for suite in dict.fromkeys(row["suite"] for row in rows):
        own = [row for row in rows if row["suite"] == suite]
        yield Heading(f"{suite}: rates and paired differences in points, with 95% intervals")
        rates = {"pass_rate": "pass"}
        if any(row["organ_pass_rate"] != row["pass_rate"] for row in own):
            rates["organ_pass_rate"] = "model alone"
        headers = [header for name in rates.values() for header in (name, "difference")]
        cells = [_cells(row, rates) for row in own]
        yield Table(["result", "tasks x runs", *headers, *COST_HEADERS], cells)
        yield Lines([f"{row['result']}: {note}" for row in own for note in _notes(row)])


def _cells(row: Row, rates: Iterable[str]) -> list[str]:
    cells = [row["result"], f"{row['tasks']} x {row['runs']}"]
    for rate in rates:
        change = row["differences"].get(rate)
        cells.append(with_interval(row[rate]))
        cells.append(signed_difference(change["difference"], change["interval"]) if change else "-")
    return cells + cost_cells(row)


def cost_cells(row: Row) -> list[str]:
    tokens = row["tokens_per_case"]
    return [f"{tokens:,.0f}" if tokens else "-", f"{row['seconds_per_case']:.3f}"]


def _notes(row: Row) -> Iterator[str]:
    if row["errors"] or row["missing"]:
        yield f"{plural(row['errors'], 'error')} and {row['missing']:,} missing count as misses"
    if row["against"] is None:
        return
    runs = row["differences"].get("pass_rate", {}).get("new_runs", 0)
    yield f"paired on {plural(row['paired_tasks'], 'task')} x {plural(runs, 'run')}"
    for way in ("lost", "gained"):
        if row[way]:
            yield f"{way} {listed(row[way])}"
    yield f"changed {describe_changes(row['changed'])}" if row["changed"] else "same fingerprint"


def flat_row(row: Row) -> Row:
    flat = {key: value for key, value in row.items() if not isinstance(value, dict | list)}
    for rate in _RATES:
        change = row["differences"].get(rate, {})
        flat |= with_bounds(rate, row[rate]["rate"], row[rate]["interval"])
        flat |= with_bounds(f"{rate}_difference", change.get("difference"), change.get("interval"))
    return flat | {key: ", ".join(row[key]) for key in ("lost", "gained", "changed")}


def with_bounds(name: str, figure: float | None, interval: Sequence[float] | None) -> Row:
    low, high = interval or (None, None)
    return {name: figure, f"{name}_low": low, f"{name}_high": high}
