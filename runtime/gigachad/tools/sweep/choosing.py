"""The smallest and the fastest of the variants that pass the gates."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from statistics import median

from gigachad.results.side_by_side import Row
from gigachad.tools.sweep.variants import SETTINGS


def chosen(rows: Sequence[Row]) -> dict[str, Row | None]:
    """Of equals, the one that drifted least."""
    # Zeros go through the same dense products, so only noise would make a pruned copy faster.
    speeds: dict[object, list[float]] = defaultdict(list)
    for row in rows:
        if row["tokens_per_second"]:
            speeds[_dense(row)].append(row["tokens_per_second"])
    passing = sorted(
        (row for row in rows if row["passes_gates"]),
        key=lambda row: (inf if row["kl"] is None else row["kl"], row["sparsity"]),
    )
    sized = [row for row in passing if row["size_bytes"]]
    timed = [row for row in passing if row["tokens_per_second"]]
    found = {
        "smallest": min(sized, key=lambda row: row["size_bytes"], default=None),
        "fastest": max(timed, key=lambda row: median(speeds[_dense(row)]), default=None),
    }
    return {
        title: row and {name: row[name] for name in (*SETTINGS, "results")}
        for title, row in found.items()
    }


def _dense(row: Row) -> object:
    return row["model"], row["precision"], row["organ"]
