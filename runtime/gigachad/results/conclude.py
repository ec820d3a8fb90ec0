"""The end of a run: its gates, its summary and the text that reports them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gigachad.core.records import Judgement
from gigachad.core.settings import Config
from gigachad.core.trace import Trace
from gigachad.results.judge import Judge
from gigachad.results.page import as_markdown, as_text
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
    config: Config,
    *,
    baselines: Path,
    update: bool,
    baselines_given: bool,
    command: str,
) -> Conclusion:
    """Judge a run and, with `update`, record it. A bad baseline is a failed gate, not an error."""
    summary = summarise(trace)
    judge = Judge(trace, config, baselines, update, baselines_given, command)
    judgement = judge.judge(summary["suites"])
    summary |= verdict_summary(judgement)
    return Conclusion(
        judgement=judgement,
        summary=summary,
        text=as_text(terminal_blocks(summary)),
        markdown=as_markdown(markdown_blocks(summary)),
    )
