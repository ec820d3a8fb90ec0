"""`summary.json`: a trace in figures."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import msgspec

from gigachad.core.records import CHAINS, Judgement, Result
from gigachad.core.trace import Trace
from gigachad.results.explanation import explain
from gigachad.results.metrics import confusion_of, metrics_of
from gigachad.results.rescue import rescue_summary
from gigachad.results.scores import Scores, scores_of
from gigachad.results.stats import estimate, estimate_by_task, pass_at
from gigachad.results.suite import (
    SuiteRun,
    is_error,
    is_missing,
    is_rescue,
    needed_repair,
    suites_of,
)

FORMAT = 2
Json = dict[str, Any]


def summarise(trace: Trace, scored: list[tuple[SuiteRun, Scores]] | None = None) -> Json:
    """The gates and comparisons are those of the trace's own judgement, if it has one."""
    scored = scored or [(suite, scores_of(suite)) for suite in suites_of(trace)]
    header = trace.header
    return {
        "format": FORMAT,
        "time": header.time,
        "version": header.version,
        "profile": header.profile,
        "model": header.model,
        "fallback": header.fallback,
        "seed": header.seed,
        **verdict_summary(trace.judgement or Judgement(gates=[]), scored),
        "suites": {suite.name: _suite_summary(suite, scores) for suite, scores in scored},
        "rows": [_row(result) for suite, _ in scored for result in suite],
    }


def verdict_summary(judgement: Judgement, scored: list[tuple[SuiteRun, Scores]]) -> Json:
    explanations = {suite.name: explain(suite, judgement) for suite, _ in scored}
    return {
        "gates": msgspec.to_builtins(judgement.gates),
        "comparisons": judgement.comparisons,
        "explanations": {name: found for name, found in explanations.items() if found},
    }


def _suite_summary(suite: SuiteRun, scores: Scores) -> Json:
    by_run, by_route = defaultdict(list), defaultdict(list)
    for runs in suite.distinct:
        by_route[runs[0].route].append(runs)
        for result in runs:
            by_run[result.run].append(result)
    return {
        "model": ", ".join(suite.models),
        "reading": suite.plan.reading,
        "policy": suite.plan.policy,
        "must_pass": suite.plan.must_pass,
        "scored": suite.plan.scored,
        "recorded_answers": suite.recorded_answers,
        "partial": not suite.full,
        "tasks": len(suite.results),
        "tasks_in_suite": len(suite.tasks) + len(suite.plan.unseen),
        "keyed_tasks": sum(any(row.keyed for row in runs) for runs in suite.results.values()),
        "checked_rate": estimate_by_task(
            [row.checked for row in runs if row.checked is not None] for runs in suite.distinct
        ),
        "metrics": metrics_of(suite),
        "confusion": confusion_of(suite),
        "runs": [{"run": run} | _counts(by_run[run]) for run in sorted(by_run)],
        **_rates(suite.distinct),
        "pass_at": _pass_at(suite),
        "routes": {route: _rates(by_route[route]) for route in sorted(by_route)},
        "fields": _field_accuracy(suite),
        "rescue": rescue_summary(suite),
        "drift": msgspec.to_builtins(suite.drift),
        "failures": dict(Counter(result.code for result in suite if not result.ok).most_common()),
        "scores": msgspec.to_builtins(scores),
    }


def _counts(results: list[Result]) -> Json:
    picks = Counter(result.selected_chain for result in results)
    return {
        "passed": sum(result.ok for result in results),
        "organ_passed": sum(result.organ_ok for result in results),
        "checked": sum(bool(result.checked) for result in results),
        "checked_but_wrong": sum(bool(result.checked) and not result.ok for result in results),
        "right_but_unchecked": sum(result.checked is False and result.ok for result in results),
        "total": len(results),
        "errors": sum(map(is_error, results)),
        "missing": sum(map(is_missing, results)),
        "out_of_reach": sum(result.out_of_reach for result in results),
        "fallbacks": sum(result.used_fallback for result in results),
        "repair_attempts": sum(map(needed_repair, results)),
        "repair_rescues": sum(map(is_rescue, results)),
        "chain_picks": {chain: picks[chain] for chain in CHAINS},
        "calls": sum(result.calls for result in results),
        "prompt_tokens": sum(result.prompt_tokens for result in results),
        "completion_tokens": sum(result.completion_tokens for result in results),
        "seconds": round(sum(result.latency_ms for result in results) / 1000, 3),
    }


def _rates(tasks: Collection[list[Result]]) -> Json:
    # An error or a truncated answer may carry no shape, and must not leave the denominator.
    routes = {row.route for runs in tasks for row in runs if row.shape is not None}
    shaped = [runs for runs in tasks if runs[0].route in routes]
    return {
        "pass_rate": estimate_by_task([row.ok for row in runs] for runs in tasks),
        "organ_pass_rate": estimate_by_task([row.organ_ok for row in runs] for runs in tasks),
        "shape_rate": estimate_by_task([bool(row.shape) for row in runs] for runs in shaped),
        "organ_shape_rate": estimate_by_task(
            [bool(row.organ_shape) for row in runs] for runs in shaped
        ),
    }


def _pass_at(suite: SuiteRun) -> Json:
    """Of the organ's own answers. Greedy runs repeat one answer, so they give pass@1 alone."""
    sampled = suite.fingerprint.parts.get("sampling") == "sampled"
    samples = min(map(len, suite.results.values())) if sampled else 1
    is_code = all(task.tests is not None for task in suite.plan.tasks)
    if suite.recorded_answers or (samples == 1 and not is_code):
        return {}
    counts = [(sum(row.organ_ok for row in runs), len(runs)) for runs in suite.distinct]
    return {
        str(k): estimate([pass_at(k, passed, total) for passed, total in counts])
        for k in sorted({1, 5, 10, 100, samples})
        if k <= samples
    }


def _field_accuracy(suite: SuiteRun) -> Json:
    """An answer that could not be read has every expected field wrong."""
    trials = defaultdict(list)
    routes = {result.route for result in suite if result.fields}
    several_routes = len({task.route for task in suite.tasks.values()}) > 1
    for task, runs in suite.results.items():
        expected = suite.tasks[task].expected
        fields = [field for result in runs for field in result.fields]
        if not fields and runs[0].route in routes and isinstance(expected, dict):
            fields = list(expected)
        for field in dict.fromkeys(fields):
            name = f"{runs[0].route}.{field}" if several_routes else field
            trials[name].append([result.fields.get(field, result.ok) for result in runs])
    return {field: estimate_by_task(tasks) for field, tasks in trials.items()}


def _row(result: Result) -> Json:
    return msgspec.structs.asdict(result) | {
        "organs_used": list(result.organs_used),
        "leaks": list(result.leaks),
        "likelihoods": list(result.likelihoods),
    }
