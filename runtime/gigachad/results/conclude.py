"""The end of a run: its gates, its summary and the text that reports them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from gigachad.core.records import Gate, Judgement
from gigachad.core.trace import Trace
from gigachad.results.account import markdown_account, terminal_account
from gigachad.results.explanation import is_red_in
from gigachad.results.judge import Judge
from gigachad.results.scores import scores_of
from gigachad.results.suite import suites_of
from gigachad.results.summary import summarise, verdict_summary


@dataclass(frozen=True)
class Conclusion:
    judgement: Judgement
    summary: dict[str, Any]

    @property
    def text(self) -> str:
        return terminal_account(self.summary, whole=True)

    @property
    def markdown(self) -> str:
        return markdown_account(self.summary)


def conclude(
    trace: Trace,
    judge: Judge,
    more_gates: Callable[[dict[str, Any]], Iterable[Gate]] = lambda _: (),
) -> Conclusion:
    """A bad baseline is a failed gate, not an error. `more_gates` is given the summary so far."""
    suites = [(suite, scores_of(suite)) for suite in suites_of(trace)]
    summary = summarise(trace, suites)
    judgement = judge.judge(trace, suites, summary["suites"])
    summary |= verdict_summary(judgement, suites)
    if more := list(more_gates(summary)):
        judgement = replace(judgement, gates=[*judgement.gates, *more])
        # An explanation lists its suite's red gates, so only a further red one can alter it.
        altered = [pair for pair in suites if any(is_red_in(pair[0].name, gate) for gate in more)]
        further = verdict_summary(judgement, altered)
        summary |= further | {"explanations": summary["explanations"] | further["explanations"]}
    return Conclusion(judgement, summary)
