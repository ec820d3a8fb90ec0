"""The tables of a suite's metrics."""

from collections.abc import Iterator
from typing import Any

from gigachad.results.page import Block, Table
from gigachad.results.wording import with_interval


def metric_blocks(suite: dict[str, Any]) -> Iterator[Block]:
    rows = [
        [
            name,
            one["tasks"],
            with_interval({"rate": one["value"], "interval": (one["low"], one["high"])}),
        ]
        for name, one in suite["metrics"].items()
    ]
    yield Table(["metric", "tasks", "value (95% interval)"], rows)
