"""The gates that need no baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from gigachad.core.errors import unknown
from gigachad.core.records import Check, Gate, Result
from gigachad.core.settings import Gates
from gigachad.results.suite import SuiteRun, is_error, is_missing
from gigachad.results.wording import clipped, listed, percent, plural

FEWEST_RESCUE_TASKS = 3
_ROUNDING = 1e-12


def gate(name: str, failed: bool, detail: str) -> Gate:
    return Gate(name, "fail" if failed else "pass", detail)


def error_gates(suite: SuiteRun) -> Iterator[Gate]:
    planned = plural(sum(map(len, suite.results.values())), "result")
    errors = list(filter(is_error, suite))
    detail = f"none in {planned}"
    if errors:
        causes = Counter(clipped(result.error or result.reason) for result in errors)
        detail = (
            f"a backend or sandbox error in {len(errors):,} of {planned}:"
            f" {listed((f'{cause} (x{times})' for cause, times in causes.most_common()), 3)};"
            f" tasks: {listed((result.task for result in errors), 10)}"
        )
    yield gate(f"{suite.name}.errors", bool(errors), detail)
    missing = [result.task for result in suite if is_missing(result)]
    detail = f"all of {planned} arrived"
    if missing:
        detail = f"{len(missing):,} of {planned} never arrived: {listed(missing, 10)}"
    yield gate(f"{suite.name}.missing", bool(missing), detail)


def assert_gates(checks: Sequence[Check]) -> Iterator[Gate]:
    for suite in dict.fromkeys(check.suite for check in checks):
        failures = [
            f"{check.task} run {check.run} ({clipped(check.failure, 160)})"
            for check in checks
            if check.suite == suite
        ]
        detail = f"{plural(len(failures), 'test')} failed: {listed(failures, 5)}"
        yield Gate(f"{suite}.asserts", "fail", detail)


def must_pass_gate(suite: SuiteRun, checks: Sequence[Check]) -> Gate:
    failed = {check.task: "its test failed" for check in checks if check.suite == suite.name}
    known: list[str] = []
    recovered: list[str] = []
    for name, runs in suite.results.items():
        excused = name in suite.plan.known_failures
        misses = [result for result in runs if not result.ok or result.checked is False]
        if excused or suite.tasks[name].should_miss:
            if excused:
                (known if misses else recovered).append(name)
            misses = [result for result in misses if is_error(result) or is_missing(result)]
        if misses:
            failed[name] = "its check" if misses[0].ok else misses[0].code
    held = len(suite.results.keys() - failed.keys() - set(known))
    notes = [f"{held:,} of {plural(len(suite.results), 'case')} hold"]
    if failed:
        notes.append("failed: " + listed(f"{name} ({why})" for name, why in failed.items()))
    if known:
        notes.append(f"known failures: {listed(known)}")
    if recovered:
        notes.append(f"listed as known failures, but passing: {listed(recovered)}")
    return gate(f"{suite.name}.must_pass", bool(failed), "; ".join(notes))


def floor_gates(suite: SuiteRun, figures: dict[str, Any], limits: Gates) -> Iterator[Gate]:
    for stem, floor in (("organ_pass", limits.organ_pass_floor), ("pass", limits.pass_floor)):
        if floor is None:
            continue
        name, rate = f"{suite.name}.{stem}_floor", figures[f"{stem}_rate"]["rate"]
        if stem == "organ_pass" and suite.recorded_answers:
            yield Gate(name, "not_judged", "the first answers are recorded failures")
            continue
        missed = (row.task for row in suite if not (row.ok if stem == "pass" else row.organ_ok))
        measured = f"{percent(rate)} on {plural(len(suite.distinct), 'task')}"
        yield _floor_gate(name, rate, floor, measured, f"missed: {listed(missed)}")
    for metric, floor in limits.floors.items():
        yield _metric_gate(suite, metric, figures["metrics"], floor)
    if limits.rescue_floor is not None:
        yield _rescue_gate(f"{suite.name}.rescue_rate", figures["rescue"], limits.rescue_floor)


def _metric_gate(suite: SuiteRun, metric: str, metrics: dict[str, Any], floor: float) -> Gate:
    name, found = f"{suite.name}.floors.{metric}", metrics.get(metric)
    if found is None or found["value"] is None:
        cause = "this run has no task for it" if found else unknown("metric", metric, metrics)
        return Gate(name, "fail", cause if suite.full else f"{cause}; or run every task")
    measured = f"{percent(found['value'])} on {plural(found['tasks'], 'task')}"
    return _floor_gate(name, found["value"], floor, measured, "")


def _rescue_gate(name: str, rescue: dict[str, Any], floor: float) -> Gate:
    attempted = rescue["tasks_attempted"]
    if not attempted:
        return Gate(name, "not_judged", "no repair was attempted")
    measured = f"{rescue['tasks_rescued']:,} of {plural(attempted, 'task')} rescued"
    if attempted < FEWEST_RESCUE_TASKS:
        return Gate(name, "not_judged", f"{measured}; it takes {FEWEST_RESCUE_TASKS} to judge")
    measured += f" ({percent(rescue['rate'])})"
    cause = f"not rescued: {listed(rescue['unrescued'])}"
    return _floor_gate(name, rescue["rate"], floor, measured, cause)


def _floor_gate(name: str, rate: float, floor: float, measured: str, cause: str) -> Gate:
    if rate < floor - _ROUNDING:
        return Gate(
            name,
            "fail",
            f"{measured}, below the floor of {percent(floor)}; {cause}".removesuffix("; "),
        )
    return Gate(name, "pass", f"{measured}; the floor is {percent(floor)}")


def leak_gate(suites: Sequence[SuiteRun]) -> Gate:
    found: list[Result] = []
    known: list[Result] = []
    for suite in suites:
        for result in suite:
            if result.leaks:
                # A weak model excuses what it says, never a call to a model that was ruled out.
                forbidden = any(leak.endswith("forbids") for leak in result.leaks)
                excused = result.task in suite.plan.known_failures and not forbidden
                (known if excused else found).append(result)
    notes = [
        f"{plural(len(results), 'result')} {label}: "
        + listed((f"{row.task} ({clipped(', '.join(row.leaks), 120)})" for row in results), 10)
        for results, label in ((found, "leaked"), (known, "leaked among the known failures"))
        if results
    ]
    return gate("leaks", bool(found), "; ".join(notes) or "none found")
