"""Outputs with their old verdicts, from a trace or from another harness's rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from gigachad.core.errors import unknown
from gigachad.core.organ import Organ
from gigachad.core.records import Node, Result
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.trace import read_trace
from gigachad.tasks.expected import expected_value
from gigachad.tasks.row import Row, squash
from gigachad.tasks.rows import read_rows
from gigachad.tools.history.cases import TracedCase, cases

ANSWERS = ("first", "recorded", "shim", "wound", "fallback", "final", "stored")
_TRUTHS = dict.fromkeys(("true", "1", "1.0", "yes", "ok", "pass", "passed"), True) | dict.fromkeys(
    ("false", "0", "0.0", "no", "fail", "failed"), False
)


@dataclass(frozen=True, slots=True)
class Stored:
    route: str
    answer: str
    """One of `ANSWERS`."""
    place: str
    task: Task
    output: str
    ok: bool
    finish_reason: str = "stop"
    settled: bool = False
    """It failed by an error, which no verifier can change."""
    suite: str | None = ""
    """Whose scorers judge it. None where the old verdict was the check's alone."""
    likelihoods: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Unjudged:
    """A case that cannot be rescored."""

    cause: str


def from_trace(path: Path, config: Config) -> Iterator[Stored | Unjudged]:
    routes, trace = set(config.routes), read_trace(path)
    for case in cases(trace):
        line = case.result or case.nodes[0]
        if case.node("call") or (case.task and trace.plans[line.suite].ordinary):
            yield Unjudged(f"the scorers of {line.suite!r} are in its tests; run those again")
        elif case.task is None:
            yield Unjudged(f"the trace does not hold the tasks of suite {line.suite!r}")
        elif line.route not in routes:
            yield Unjudged(f"the route {line.route!r} has no verifier here")
        elif case.result is None:
            yield Unjudged("the run was stopped before the result")
        else:
            yield from _answers(case, case.task, case.result, config.organs[line.route])


def _answers(case: TracedCase, task: Task, result: Result, organ: Organ) -> Iterator[Stored]:
    route, place = result.route, f"{result.suite} {result.task}"
    first, erred = case.node("organ"), result.error is not None
    scored = partial(Stored, suite=result.suite, likelihoods=result.likelihoods)
    if first is not None or case.node("fallback") is None:  # Some routes have only a fallback.
        # Recorded answers were chosen for failing: they are not the organ's rate.
        answer = "recorded" if first and first.model is None else "first"
        broke = erred and result.organ_code in ("", "error")
        output = first.output if first else ""
        yield scored(route, answer, place, task, output, result.organ_ok, _finish(first), broke)
    # A step's verdict was reached without the answer key. A draft counts once a wound chose it.
    for node in (case.node("shim"), case.node("wound"), case.node("fallback")):
        if node is not None and (node.stage != "shim" or organ.answer == "json"):
            blind, ok = task.without_key(), bool(node.verdict)
            broke = node.verdict is None
            yield Stored(
                route, node.stage, place, blind, node.output, ok, _finish(node), broke, None
            )
    last = case.fix or first or case.node("fallback")
    yield scored(route, "final", place, task, result.final, result.ok, _finish(last), erred)


def _finish(node: Node | None) -> str:
    """The shim and the wound ask no model, so only their verdict tells of text that was cut off."""
    if node is None:
        return "stop"
    cut = node.verdict is not None and node.verdict.code == "truncated"
    return "length" if cut and node.stage in ("shim", "wound") else node.finish_reason


def from_rows(path: Path, config: Config) -> Iterator[Stored]:
    optional = (
        "route",
        "output",
        "ok",
        "expected",
        "entry_point",
        "tests",
        "facts",
        "finish_reason",
    )
    rows = read_rows(path, ("input",), optional)
    routes = {squash(route): route for route in config.routes}
    has_outputs = any("output" in row.values for row in rows)
    for row in rows:
        # A table leaves out its empty cells, and an empty answer is still an answer.
        values = {"output": ""} | row.values if row.delimiter and has_outputs else row.values
        for column in ("route", "input", "output", "ok"):
            if column not in values:
                raise row.error(f"`{column}` is missing; each row needs route, input, output, ok")
        written = str(values["route"])
        route = written if written in config.organs else routes.get(squash(written))
        if route is None or config.organs[route].helper:
            raise row.error(unknown("route", written, config.routes))
        ok = _TRUTHS.get(str(values["ok"]).strip().lower())
        if ok is None:
            raise row.error(f"`ok` must be true or false, not {_text(values['ok'])[:40]!r}")
        task, output = _task(row, route, config), _text(values["output"])
        finish_reason = str(values.get("finish_reason")).strip()
        yield Stored(route, "stored", f"line {row.line}", task, output, ok, finish_reason)


def _task(row: Row, route: str, config: Config) -> Task:
    values = dict(row.values)
    task = {name: values.pop(name, None) for name in ("entry_point", "tests", "facts")}
    task["input"] = _text(values.pop("input"))
    if not task["input"].strip():
        raise row.error("`input` is empty")
    if isinstance(task["tests"], list):
        task["tests"] = "\n".join(map(str, task["tests"]))
    task |= {"route": route, "expected": expected_value(row, config.organs[route]), "extra": values}
    try:
        return msgspec.convert(task, Task)
    except msgspec.ValidationError as error:
        raise row.error(str(error)) from None


def _text(value: object) -> str:
    """Some harnesses store a parsed answer, or null for none."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
