"""What the `grade` fixture gives: a function that makes its test a task of the suite."""

import json
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from gigachad.core.errors import GigachadError
from gigachad.core.score import Score
from gigachad.core.settings import Config, Suite
from gigachad.core.task import Task, as_task
from gigachad.parsing.tool_calls import ToolCall, as_text
from gigachad.pipeline.judging import scorers_of_key
from gigachad.results.graded import GradedSuites, Mark, route_of, task_name
from gigachad.results.scores import Answer
from gigachad.scorers import Scorer
from pytest_gigachad.ordinary.llm import Reply
from pytest_gigachad.ordinary.marker import Entry


class Grader:
    def __init__(
        self,
        entry: Entry,
        parameters: dict[str, Any],
        suites: GradedSuites,
        config: Config,
        loaded: dict[str, Scorer],
    ) -> None:
        """`loaded` keeps the scorers from one test to the next."""
        self._loaded, self._parameters = loaded, _described(parameters)
        self._entry, self._suites, self._config = entry, suites, config
        self.marks: dict[str, Mark] = {}

    def __call__(
        self, output: Any, expected: Any = None, scorer: Any = None, **columns: Any
    ) -> Score:
        """`output` is text, a reply, tool calls or JSON data. The first scorer decides."""
        __tracebackhide__ = True
        entry = self._entry
        name = task_name(entry.id, len(self.marks) + 1)
        key = entry.suite, name, entry.run
        row = {"input": name + self._parameters, "expected": expected}
        task = replace(as_task(_plain(row | columns)), id=name, route=route_of(name))
        scorers = self._scorers(scorer, task)
        answer = _answer(output)
        scores = _scores(answer, task, scorers)
        versions = {one.name: one.fingerprint if one.is_versioned else "" for one in scorers}
        again = [
            _mark(old, scores if old == answer else _scores(old, task, scorers))
            for old in self._suites.to_mark_again(key, versions)
        ]
        self.marks[name] = _mark(answer, scores)
        self._suites.submit(key, task, self.marks[name], again)
        return scores[scorers[0].name]

    def _scorers(self, given: Any, task: Task) -> list[Scorer]:
        declared = self._config.suites.get(self._entry.suite, Suite()).scorers
        if given is None:
            given = declared or scorers_of_key(task, is_json=False)
        chosen = list(given) if isinstance(given, list | tuple) else [given]
        if not chosen:
            raise GigachadError("grade needs `expected`, `facts`, `tests` or a `scorer`")
        scorers = list(map(self._load, chosen))
        for scorer in (scorer for scorer in scorers if not scorer.applies(task)):
            raise GigachadError(f"grade: the scorer {scorer.name} needs `{scorer.needs}`")
        return scorers

    def _load(self, declared: Any) -> Scorer:
        if callable(declared):  # It may be a closure over this test's own data.
            return Scorer(declared)
        key = repr(declared)
        if key not in self._loaded:
            self._loaded[key] = Scorer(declared, self._config.root)
        return self._loaded[key]


def _described(parameters: dict[str, Any]) -> str:
    """Those that are data. An id such as `ticket0` stays when its ticket is made easier."""
    lines = []
    for name, value in sorted(parameters.items()):
        with suppress(GigachadError, TypeError, ValueError, RecursionError):
            data = _plain(value, order="deterministic")
            lines.append(f"\n{name} = {json.dumps(data, ensure_ascii=False)}")
    return "".join(lines)


def _scores(answer: Answer, task: Task, scorers: list[Scorer]) -> dict[str, Score]:
    return {
        one.name: one(answer.text, task, None, "length" if answer.cut else "stop")
        for one in scorers
    }


def _mark(answer: Answer, scores: dict[str, Score]) -> Mark:
    first, values = next(iter(scores.values())), {n: round(s.value, 6) for n, s in scores.items()}
    label = next((score.label for score in scores.values() if score.label is not None), None)
    return Mark(answer, first.ok, first.code, first.reason, values, first.fields, label)


def _answer(output: Any) -> Answer:
    if isinstance(output, Reply):
        return Answer("organ", output.completion.text, output.finish_reason == "length")
    if output is None or isinstance(output, str):
        return Answer("organ", str.__str__(output or ""))
    if isinstance(output, list) and output and all(isinstance(c, ToolCall) for c in output):
        return Answer("organ", as_text(output))
    plain = _plain(output)
    return Answer(
        "organ", plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    )


def _plain(value: Any, order: Literal["deterministic"] | None = None) -> Any:
    """As a trace will hold it, from dataclasses, enums, dates and Pydantic models too."""

    def convert(other: Any) -> Any:
        if hasattr(other, "model_dump"):
            return other.model_dump(mode="json")
        if hasattr(other, "tolist"):  # NumPy's numbers.
            return other.tolist()
        if isinstance(other, str):
            return str.__str__(other)
        raise GigachadError(f"grade cannot store a {type(other).__name__}; give text or JSON data")

    return json.loads(json.dumps(msgspec.to_builtins(value, enc_hook=convert, order=order)))
