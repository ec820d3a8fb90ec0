"""The end of a run: its gates, its summary and the text that reports them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from gigachad.core.records import Gate, Judgement
from gigachad.core.trace import Trace
from gigachad.results.judge import Judge
from gigachad.results.page import as_markdown, as_text
from gigachad.results.scores import scores_of
from gigachad.results.suite import suites_of
from gigachad.results.summary import summarise, verdict_summary
from gigachad.results.tables import markdown_blocks, terminal_blocks


@dataclass(frozen=True)
class Conclusion:
    judgement: Judgement
    summary: dict[str, Any]
    text: str
    markdown: str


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
    judgement = replace(judgement, gates=[*judgement.gates, *more_gates(summary)])
    summary |= verdict_summary(judgement, suites)
    return Conclusion(
        judgement=judgement,
        summary=summary,
        text=as_text(terminal_blocks(summary)),
        markdown=as_markdown(markdown_blocks(summary)),
    )
