"""A run's account: why it is red, each suite in a few lines and the gates; then its tables."""

from collections.abc import Iterator
from typing import Any

from gigachad.results.explanation import explanation_blocks
from gigachad.results.headline import headline_blocks
from gigachad.results.page import Block, Lines, as_markdown, as_text, folded
from gigachad.results.shown_gates import distinct_gates, gate_lines, gate_table, is_routine, tally
from gigachad.results.tables import table_blocks
from gigachad.results.wording import plural

Json = dict[str, Any]


def terminal_account(summary: Json, *, whole: bool) -> str:
    blocks = list(explanation_blocks(summary))
    for name in summary["suites"]:
        blocks += headline_blocks(summary, name)
        blocks += table_blocks(summary, name) if whole else ()
    if gates := distinct_gates(summary):
        blocks += [tally(gates), gate_lines([g for g in gates if whole or not is_routine(g)])]
    return as_text(blocks)


def markdown_account(summary: Json) -> str:
    gates = distinct_gates(summary)
    lead = [*explanation_blocks(summary), tally(gates)]
    lead.append(gate_table(gate for gate in gates if not is_routine(gate)))
    if reused := summary.get("stored_completions"):
        lead.append(Lines([f"{plural(reused, 'answer')} reused from earlier runs"]))
    for name in summary["suites"]:
        lead += headline_blocks(summary, name)
    return as_markdown(lead) + folded("Other gates and tables", _rest(summary, gates))


def _rest(summary: Json, gates: list[Json]) -> Iterator[Block]:
    yield gate_table(filter(is_routine, gates))
    for name in summary["suites"]:
        yield from table_blocks(summary, name)
