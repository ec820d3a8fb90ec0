"""A ranked sweep, for people and for spreadsheets."""

from collections.abc import Iterator
from typing import Any

from gigachad.results.page import Block, Heading, Lines, Table
from gigachad.results.rates import SCORE_PREFIX
from gigachad.results.side_by_side import COST_HEADERS, Row, cost_cells, with_bounds
from gigachad.results.wording import clipped, plural, signed_difference, with_interval
from gigachad.tools.sweep.ranking import LEVEL, PASS

Sweep = dict[str, Any]
_SETTINGS = ("model", "precision", "organ")


def blocks(sweep: Sweep) -> Iterator[Block]:
    rows, titles = sweep["rows"], _titles(sweep)
    varied = [name for name in _SETTINGS if len({row[name] for row in rows}) > 1] or ["model"]
    fixed = [rows[0][name] for name in _SETTINGS if name not in varied and rows[0][name]]
    size = f"{plural(sweep['tasks'], 'task')} x {plural(rows[0]['runs'], 'run')}"
    yield Heading(", ".join([f"{sweep['suite']}: {size}", f"policy {sweep['policy']}", *fixed]))
    headers = [word for title in titles.values() for word in (title, "from the best", "real?")]
    table = [
        [row["rank"] or "ERROR", *(row[name] or "-" for name in varied), *_cells(row, list(titles))]
        for row in rows
    ]
    yield Table(["rank", *varied, *headers, *COST_HEADERS], table)
    notes = [
        f"{', '.join(filter(None, map(row.get, varied)))}: {note}"
        for row in rows
        for note in _remarks(row)
    ]
    yield Lines([*notes, *_legend(sweep)])


def _titles(sweep: Sweep) -> dict[str, str]:
    """Scores that are equal on every task share their columns."""
    titles: dict[str, list[str]] = {}
    passed = {0: "checked", sweep["tasks"]: "right"}.get(sweep["keyed_tasks"], "pass")
    for name, first in sweep["same_as"].items():
        word = passed if name == PASS else name.removeprefix(SCORE_PREFIX)
        titles.setdefault(first, []).append(word)
    return {name: " = ".join(words) for name, words in titles.items()}


def _cells(row: Row, names: list[str]) -> Iterator[str]:
    if row["error"]:
        yield from "-" * (3 * len(names) + len(COST_HEADERS))
        return
    for figure in map(row["scores"].get, names):
        yield with_interval(figure)
        if figure["real"] is None:
            yield from "--"
        else:
            yield signed_difference(figure["difference"], figure["difference_interval"])
            yield "yes" if figure["real"] else "not shown"
    yield from cost_cells(row)


def _remarks(row: Row) -> Iterator[str]:
    if row["error"]:
        yield f"not ranked: {clipped(row['error'])}"
        return
    if row["noisy"]:
        yield f"noisy, with {plural(row['runs'], 'run')} of each task; --runs draws more"
    if row["fallbacks"]:
        yield f"{plural(row['fallbacks'], 'case')} went to the fallback model"


def _legend(sweep: Sweep) -> Iterator[str]:
    if sweep["keyed_tasks"] not in (None, sweep["tasks"]):
        unkeyed = f"{sweep['tasks'] - sweep['keyed_tasks']:,} of {sweep['tasks']:,}"
        yield f"Tasks with no key, which pass by the check alone: {unkeyed}."
    if sweep["comparisons"]:
        yield "In brackets: 95% intervals over tasks, each on its own. Differences are in points."
        yield (
            f"real?: a paired test at {LEVEL:.0%}, corrected for"
            f" {plural(sweep['comparisons'], 'comparison')}. 'not shown' does not mean equal."
        )
        yield "These tasks chose the best, so expect less of it on fresh ones."


def flat_rows(sweep: Sweep) -> Iterator[Row]:
    for row in sweep["rows"]:
        flat = {"suite": sweep["suite"]} | {key: row[key] for key in row if key != "scores"}
        for name in sweep["same_as"]:
            get = row["scores"].get(name, {}).get
            flat |= with_bounds(name, get("rate"), get("interval"))
            flat |= with_bounds(f"{name}_difference", get("difference"), get("difference_interval"))
            flat |= {f"{name}_{key}": get(key) for key in ("p", "real", "tasks")}
        yield flat
