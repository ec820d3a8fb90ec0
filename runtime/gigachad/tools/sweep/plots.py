"""Loss against compression. Pruning saves no bytes, so size and zeros have a plot each."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from gigachad.report.plot import Point, figure, linear, logarithmic
from gigachad.results.side_by_side import Row
from gigachad.tools.sweep.ranking import PASS
from gigachad.tools.sweep.table import Sweep, varied_in
from gigachad.tools.sweep.variants import name_of

Loss = Callable[[Row], tuple[float, list[float] | None]]
_GATES = "hollow points fail the gates"


def figures(sweep: Sweep) -> Iterator[str]:
    ranked = [row for row in sweep["rows"] if "original" in sweep and not row["error"]]
    varied, drifted = varied_in(sweep), [row for row in ranked if row["kl"] is not None]
    for title, rows, loss, scale in (
        ("Drift from the original, in nats a token", drifted, _drift, logarithmic),
        ("Tasks missed, in percent", ranked, _missed, linear),
    ):
        if sized := [row for row in rows if row["size_bytes"]]:
            series = _by_size(sized, loss, varied)
            yield figure(title, f"Size in MB; {_GATES}", series, scale, joined=False)
        if any(row["sparsity"] for row in rows):
            across = f"Percent of projection weights zeroed; {_GATES}"
            yield figure(title, across, _by_zeros(rows, loss, varied), scale, joined=True)


def _drift(row: Row) -> tuple[float, list[float] | None]:
    return row["kl"], row["kl_interval"]


def _missed(row: Row) -> tuple[float, list[float] | None]:
    passed = row["scores"][PASS]
    return 100 * (1 - passed["rate"]), [100 * (1 - bound) for bound in passed["interval"]]


def _by_size(rows: list[Row], loss: Loss, varied: list[str]) -> dict[str, list[Point]]:
    series = _series(rows)
    for row in rows:
        label = name_of(row, [name for name in varied if name != "method"])
        point = Point(row["size_bytes"] / 1e6, *loss(row), label, row["passes_gates"] is not False)
        series[row["method"] or "unpruned"].append(point)
    return series


def _series(rows: list[Row]) -> dict[str, list[Point]]:
    """In one order whatever the ranks, so that a method keeps its colour."""
    methods = sorted({row["method"] or "" for row in rows}, key=lambda name: (not name, name))
    return {method or "unpruned": [] for method in methods}


def _by_zeros(rows: list[Row], loss: Loss, varied: list[str]) -> dict[str, list[Point]]:
    """Each method's line starts from the unpruned model."""
    methods = sorted({row["method"] for row in rows} - {None})
    others = [name for name in varied if name not in ("sparsity", "method")]
    pruned = {name_of(row, others) for row in rows if row["method"]}
    series = defaultdict(list)
    for row in (row for row in rows if name_of(row, others) in pruned):
        for method in [row["method"]] if row["method"] else methods:
            point = Point(100 * row["sparsity"], *loss(row), "", row["passes_gates"] is not False)
            series[name_of(row | {"method": method}, [*others, "method"])].append(point)
    return dict(sorted(series.items()))
