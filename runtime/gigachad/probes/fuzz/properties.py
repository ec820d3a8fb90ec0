"""What the `fuzz` suite holds the shim and each route to. A broken property raises."""

import json
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hypothesis
from hypothesis import strategies as st

from gigachad.checks import check
from gigachad.core.errors import Refusal
from gigachad.core.settings import Config
from gigachad.core.verdict import Verdict
from gigachad.parsing.code import extract_code
from gigachad.parsing.repair import repair_json
from gigachad.parsing.salvage import salvage_members
from gigachad.parsing.strict import MAX_CHARS, MAX_DEPTH, parse_json, same
from gigachad.probes.fuzz import strategies
from gigachad.probes.fuzz.strategies import Answer, Damaged

HANG_SECONDS = 120.0


class Hang(BaseException):
    """Not an Exception, so that no verifier swallows it and Hypothesis does not try it again."""


def fuzz_shim(*, seed: int = 0, examples: int = 150) -> None:
    """Valid JSON is unchanged, damage gives the original or a refusal, and nothing else raises."""

    def unchanged(value: Any) -> None:
        text = json.dumps(value)
        assert same(parse_json(text), value), f"parse_json changed {text}"
        assert same(repair_json(text), value), f"repair_json changed {text}"

    def original_or_refused(damaged: Damaged) -> None:
        with suppress(Refusal):
            value = repair_json(damaged.text)
            assert same(value, damaged.original), f"{damaged.text!r} became {value!r}"
        for key, member in salvage_members(damaged.text).items():
            assert same(member, damaged.original[key]), f"{key!r} was salvaged as {member!r}"

    def only_refuses(text: str) -> None:
        for read in (parse_json, repair_json, salvage_members, extract_code):
            with suppress(Refusal):
                read(text)

    _check(unchanged, strategies.json_values(), seed, examples)
    _check(original_or_refused, strategies.damaged_json(), seed, examples)
    _check(only_refuses, strategies.arbitrary_text(), seed, examples)


def fuzz_route(config: Config, route: str, *, seed: int = 0, examples: int = 30) -> None:
    """Layout does not fail a good answer, and any output gets a verdict with a reason."""
    organ = config.route(route)
    if organ.answer == "code":
        examples = max(examples // 5, 1)  # Each may start a sandbox.

    def judged(answer: Answer) -> Verdict:
        with _time_limit(f"{route} gave no verdict on {answer.output[:200]!r}"):
            verdict = check(organ, answer.output, answer.task)
        assert verdict.ok or (verdict.code and verdict.reason), f"no reason given: {verdict}"
        assert verdict.code != "verifier_raised", (
            f"the verifier raised on {answer.output[:200]!r}: {verdict.reason}"
        )
        return verdict

    def accepted(answer: Answer) -> None:
        verdict = judged(answer)
        assert verdict.ok, f"a change of layout failed a good answer: {verdict.reason}"

    def within_limits(answer: Answer) -> None:
        verdict = judged(answer)
        assert not verdict.ok, f"{route} accepted an output that is past the limits"

    tasks = strategies.tasks(route, config)
    with _time_limit(f"{route} gave no verdict on its good answers"):
        _check(accepted, strategies.valid_answers(route, config), seed, examples)
    outputs = strategies.arbitrary_text() | strategies.json_values().map(json.dumps)
    _check(judged, st.builds(Answer, tasks, outputs), seed, examples)
    _check(judged, strategies.damaged_answers(route, config), seed, examples * 2)
    _check(within_limits, st.builds(Answer, tasks, st.just("x" * (MAX_CHARS + 1))), seed, 1)
    if organ.answer == "json" and organ.has_check:
        nested = "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1)
        _check(within_limits, st.builds(Answer, tasks, st.just(nested)), seed, 1)


def _check[Example](
    holds: Callable[[Example], object], strategy: st.SearchStrategy[Example], seed: int, count: int
) -> None:
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def run(example: Example) -> None:
        holds(example)

    # A route with no good answer on record can still be given bad ones.
    if not strategy.is_empty:
        with suppress(hypothesis.errors.Unsatisfiable):
            run()


@contextmanager
def _time_limit(message: str) -> Iterator[None]:
    """Hypothesis's deadline is checked only after a call returns, which a hang never does."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise Hang(f"{message} in {HANG_SECONDS:g} s")

    handler = signal.signal(signal.SIGALRM, interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
