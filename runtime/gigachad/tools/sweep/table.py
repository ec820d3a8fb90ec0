"""A ranked sweep, for people and for spreadsheets."""

from collections.abc import Callable, Iterator
from typing import Any

from gigachad.results.page import Block, Heading, Lines, Table
from gigachad.results.rates import SCORE_PREFIX
from gigachad.results.side_by_side import COST_HEADERS, Row, cost_cells, with_bounds
from gigachad.results.wording import (
    clipped,
    listed,
    nats,
    percent,
    plural,
    signed_difference,
    with_interval,
)
from gigachad.tools.sweep.ranking import LEVEL, PASS
from gigachad.tools.sweep.variants import SETTINGS, name_of

Sweep = dict[str, Any]
_FINDINGS: dict[str, tuple[str, Callable[[Row], str]]] = {
    "kl": ("KL", lambda row: nats(row["kl"], row["kl_interval"])),
    "top_token_agreement": ("top token", lambda row: percent(row["top_token_agreement"])),
    "perplexity": ("perplexity", lambda row: f"{row['perplexity']:,.2f}"),
    "size_bytes": ("MB", lambda row: _rounded(row["size_bytes"] / 1e6)),
    "tokens_per_second": ("tokens a second", lambda row: _rounded(row["tokens_per_second"])),
    "passes_gates": ("gates", lambda row: "pass" if row["passes_gates"] else "FAIL"),
}


def varied_in(sweep: Sweep) -> list[str]:
    rows = sweep["rows"]
    varied = [name for name in SETTINGS if len({row[name] for row in rows}) > 1]
    if len({row["method"] for row in rows} - {None}) < 2 and "method" in varied:
        varied.remove("method")
    return varied or ["model"]


def blocks(sweep: Sweep) -> Iterator[Block]:
    rows, titles = sweep["rows"], _titles(sweep)
    varied, most_pruned = varied_in(sweep), max(rows, key=lambda row: row["sparsity"])
    names = [name for name in SETTINGS if name not in varied and most_pruned[name]]
    fixed = [name_of(most_pruned, [name]) for name in names]
    found = [name for name in _FINDINGS if any(row.get(name) is not None for row in rows)]
    size = f"{plural(sweep['tasks'], 'task')} x {plural(rows[0]['runs'], 'run')}"
    yield Heading(", ".join([f"{sweep['suite']}: {size}", f"policy {sweep['policy']}", *fixed]))
    headers = [word for title in titles.values() for word in (title, "from the best", "real?")]
    headers += [_FINDINGS[name][0] for name in found] or COST_HEADERS
    table = [
        [
            row["rank"] or "ERROR",
            *(_setting(row, name) for name in varied),
            *("-" * len(headers) if row["error"] else _cells(row, list(titles), found)),
        ]
        for row in rows
    ]
    yield Lines(list(_choices(sweep, varied)))
    yield Table(["rank", *varied, *headers], table)
    notes = [f"{name_of(row, varied)}: {note}" for row in rows for note in _remarks(row)]
    yield Lines([*notes, *_legend(sweep), *_study_legend(sweep, found)])


def _setting(row: Row, name: str) -> str:
    return f"{row[name] * 100:g}%" if name == "sparsity" else row[name] or "-"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _choices(sweep: Sweep, varied: list[str]) -> Iterator[str]:
    if "original" in sweep and not any(row["passes_gates"] for row in sweep["rows"]):
        yield "No variant passes the gates."
    for title in ("smallest", "fastest"):
        if row := sweep.get(title):
            unpruned = ", unpruned" if "sparsity" in varied[1:] and not row["sparsity"] else ""
            yield f"The {title} that passes the gates: {name_of(row, varied)}{unpruned}"


def _titles(sweep: Sweep) -> dict[str, str]:
    """Scores that are equal on every task share their columns."""
    titles: dict[str, list[str]] = {}
    passed = {0: "checked", sweep["tasks"]: "right"}.get(sweep["keyed_tasks"], "pass")
    for name, first in sweep["same_as"].items():
        word = passed if name == PASS else name.removeprefix(SCORE_PREFIX)
        titles.setdefault(first, []).append(word)
    return {name: " = ".join(words) for name, words in titles.items()}


def _cells(row: Row, names: list[str], found: list[str]) -> Iterator[str]:
    for figure in map(row["scores"].get, names):
        yield with_interval(figure)
        if figure["real"] is None:
            yield from "--"
        else:
            yield signed_difference(figure["difference"], figure["difference_interval"])
            yield "yes" if figure["real"] else "not shown"
    cells = ["-" if row[name] is None else _FINDINGS[name][1](row) for name in found]
    yield from cells or cost_cells(row)


def _remarks(row: Row) -> Iterator[str]:
    if row["error"]:
        yield f"not ranked: {clipped(row['error'])}"
        return
    if row["noisy"]:
        yield f"noisy, with {plural(row['runs'], 'run')} of each task; --runs draws more"
    if row["fallbacks"]:
        yield f"{plural(row['fallbacks'], 'case')} went to the fallback model"
    if row.get("failed_gates"):
        yield f"fails {listed(row['failed_gates'])}"
    yield from map(clipped, row.get("notes", ()))


def _study_legend(sweep: Sweep, found: list[str]) -> Iterator[str]:
    if "passes_gates" in found:
        stand_in = f"the results of {sweep['original']}, in place of a baseline"
        yield f"gates: the suite's, against {sweep['baseline'] or stand_in}."
    if "kl" in found:
        yield f"KL, in nats a token, and top token: over the answers of {sweep['original']}."
    if "perplexity" in found:
        yield f"perplexity: on {sweep['perplexity_text']}."
    if any(row["sparsity"] for row in sweep["rows"]):
        yield "Zeros are stored and multiplied like other weights, so they save no bytes or time."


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
        flat = {"suite": sweep["suite"]}
        for key, value in row.items():
            if key.endswith("_interval"):
                stem = key.removesuffix("_interval")
                flat |= with_bounds(stem, row[stem], value)
            elif key != "scores":
                flat[key] = "; ".join(value) if isinstance(value, list) else value
        for name in sweep["same_as"]:
            get = row["scores"].get(name, {}).get
            flat |= with_bounds(name, get("rate"), get("interval"))
            flat |= with_bounds(f"{name}_difference", get("difference"), get("difference_interval"))
            flat |= {f"{name}_{key}": get(key) for key in ("p", "real", "tasks")}
        yield flat
