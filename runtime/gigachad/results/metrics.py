"""A suite's metrics: figures over its tasks' scores, each with an interval."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gigachad.core.records import Result
from gigachad.core.task import Task, slice_values
from gigachad.results.classes import Cell, Classes, Metric, class_metrics, confusion
from gigachad.results.stats import mean, wilson
from gigachad.results.suite import SuiteRun


class _Scored(NamedTuple):
    """One distinct task."""

    values: dict[str, float]
    cells: list[Cell]


def metrics_of(suite: SuiteRun) -> dict[str, Metric]:
    """The whole suite's, and then each slice's as `METRIC.COLUMN=VALUE`."""
    classes, owed = Classes(suite), _scorers_owed(suite)

    def scored(runs: list[Result]) -> _Scored:
        names = {name: None for row in runs for name in row.scores} or owed.get(runs[0].task, {})
        values = {name: mean([row.scores.get(name, 0.0) for row in runs]) for name in names}
        return _Scored(values, classes.cells(runs))

    whole = list(map(scored, suite.distinct))
    metrics = dict(_metrics(whole))
    for column in suite.plan.slices:
        slices = defaultdict(list)
        for runs, task in zip(suite.distinct, whole, strict=True):
            # Copies of a task may differ in this column, and a template may show it to the model.
            inside = defaultdict(list)
            for row in runs:
                for value in set(slice_values(suite.tasks[row.task], column)):
                    inside[value].append(row)
            for value, rows in inside.items():
                slices[value].append(task if len(rows) == len(runs) else scored(rows))
        for value in sorted(slices):
            metrics |= {f"{name}.{column}={value}": one for name, one in _metrics(slices[value])}
    return metrics


def confusion_of(suite: SuiteRun) -> dict[str, dict[str, float]]:
    return confusion(map(Classes(suite).cells, suite.distinct))


def _metrics(tasks: list[_Scored]) -> Iterator[tuple[str, Metric]]:
    by_scorer = defaultdict(list)
    for task in tasks:
        for name, value in task.values.items():
            by_scorer[name].append(value)
    for name, values in by_scorer.items():
        low, high = wilson(value := mean(values), len(values))
        yield name, {"value": value, "low": low, "high": high, "tasks": len(values)}
    yield from class_metrics(task.cells for task in tasks)


def _scorers_owed(suite: SuiteRun) -> dict[str, dict[str, None]]:
    """A task that no organ answered is a miss for each scorer that tasks like it met."""
    lost = [name for name, runs in suite.results.items() if not any(map(_was_judged, runs))]
    if not lost:
        return {}
    met: dict[object, dict[str, None]] = defaultdict(dict)
    for name, runs in suite.results.items():
        for row in filter(_was_judged, runs):
            met[_kind(suite.tasks[name])] |= dict.fromkeys(row.scores)
    every = {name: None for names in met.values() for name in names}
    return {name: met.get(_kind(suite.tasks[name]), every) for name in lost}


def _was_judged(result: Result) -> bool:
    return bool(result.scores or result.ok or result.final_by)


def _kind(task: Task) -> object:
    columns = frozenset(name for name, cell in task.extra.items() if cell is not None)
    return task.route, task.expected is None, task.tests is None, task.facts is None, columns
