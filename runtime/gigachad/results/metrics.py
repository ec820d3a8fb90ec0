"""A suite's metrics: figures over its tasks' scores, each with an interval."""

from typing import Any

from gigachad.results.stats import estimate, mean
from gigachad.results.suite import SuiteRun

Metric = dict[str, Any]
"""`value`, `low`, `high` and `tasks`."""


def metrics_of(suite: SuiteRun) -> dict[str, Metric]:
    metrics = {}
    for name in dict.fromkeys(name for result in suite for name in result.scores):
        scored = [runs for runs in suite.distinct if any(name in row.scores for row in runs)]
        found = estimate([mean([row.scores.get(name, 0.0) for row in runs]) for runs in scored])
        low, high = found["interval"]
        metrics[name] = {"value": found["rate"], "low": low, "high": high, "tasks": found["tasks"]}
    return metrics
