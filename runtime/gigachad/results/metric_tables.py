"""The tables of a suite's metrics. Where there are many classes or slices, the worst are shown."""

from collections.abc import Iterator
from typing import Any

from gigachad.results.classes import NO_CLASS, Metric
from gigachad.results.page import Block, Lines, Table
from gigachad.results.wording import with_interval

_ROWS = 10
_SLICE_ROWS = 20
_WIDEST_MATRIX = 8
Confusion = dict[str, dict[str, float]]


def metric_blocks(suite: dict[str, Any]) -> Iterator[Block]:
    metrics, confusion = suite["metrics"], suite.get("confusion", {})
    general = [n for n in metrics if not (confusion and n.startswith(("recall.", "precision.")))]
    slices = [name for name in general if "=" in name]
    shown = set(sorted(slices, key=lambda name: metrics[name]["value"])[:_SLICE_ROWS])
    rows = [
        [name, metrics[name]["tasks"], _shown(metrics[name])]
        for name in general
        if "=" not in name or name in shown
    ]
    yield Table(["metric", "tasks", "value (95% interval)"], rows)
    yield _left_out(len(shown), len(slices), "lowest", "figures by slice")
    if confusion:
        yield from _class_blocks(metrics, confusion)
        yield from _confusion_blocks(confusion)


def _class_blocks(metrics: dict[str, Metric], confusion: Confusion) -> Iterator[Block]:
    recall = {name: metrics[f"recall.{name}"] for name in confusion}
    worst = sorted(recall, key=lambda name: (recall[name]["value"], -recall[name]["tasks"]))
    rows = [
        [name, recall[name]["tasks"], _shown(recall[name]), _shown(metrics[f"precision.{name}"])]
        for name in worst[:_ROWS]
    ]
    yield Table(["class", "tasks", "recall", "precision"], rows)
    yield _left_out(len(rows), len(worst), "worst", "classes")


def _confusion_blocks(confusion: Confusion) -> Iterator[Block]:
    given = {name for row in confusion.values() for name in row}
    columns = sorted(given | confusion.keys(), key=lambda name: (name == NO_CLASS, name))
    if len(columns) <= _WIDEST_MATRIX:
        rows = [
            [key, *(_tasks(row.get(name, 0)) for name in columns)] for key, row in confusion.items()
        ]
        yield Table(["key / answer", *columns], rows)
        return
    mistakes = [(key, name) for key, row in confusion.items() for name in row if name != key]
    mistakes.sort(key=lambda pair: -confusion[pair[0]][pair[1]])
    rows = [[key, name, _tasks(confusion[key][name])] for key, name in mistakes[:_ROWS]]
    yield Table(["key", "answer", "tasks"], rows)
    yield _left_out(len(rows), len(mistakes), "commonest", "confusions")


def _shown(metric: Metric) -> str:
    rate = metric["value"] if metric["tasks"] else None
    return with_interval({"rate": rate, "interval": (metric["low"], metric["high"])})


def _tasks(count: float) -> str:
    return f"{count:,}" if isinstance(count, int) else f"{count:,.2f}"


def _left_out(shown: int, total: int, which: str, things: str) -> Lines:
    note = f"the {shown} {which} of {total:,} {things}; summary.json has all"
    return Lines([note] if shown < total else [])
