"""Drift, and the tasks and tokens that moved most."""

import json
from collections.abc import Iterator
from typing import Any

from gigachad.results.page import Block, Heading, Lines, Table
from gigachad.results.wording import nats, percent, plural, with_interval

Json = dict[str, Any]


def suite_drift_blocks(name: str, suite: Json) -> Iterator[Block]:
    for model in suite["drift"]:
        if model["divergence"]:
            yield Heading(f"{name}: drift of {model['model']} from {model['reference']}")
            yield from divergence_blocks(model["divergence"])


def divergence_blocks(found: Json) -> Iterator[Block]:
    spread = "95% intervals over tasks" if found["kl_interval"] else "one task gives no interval"
    scope = f"{plural(found['tokens'], 'token')} in answer to {plural(found['tasks'], 'task')}"
    yield Lines(
        [
            f"KL: {nats(found['kl'], found['kl_interval'])} nats a token",
            f"top-token agreement: {agreement(found)}",
            f"the reference wrote {scope}; {spread}",
        ]
    )
    yield Table(
        ["task that moved most", "KL", "top-token agreement", "tokens"],
        [
            [row["task"], nats(row["kl"]), percent(row["top_token_agreement"]), row["tokens"]]
            for row in found["worst_tasks"]
        ],
    )
    yield Table(
        ["token that moved most", "after", "in", "KL", "its probability", "candidate's top token"],
        list(map(_token_cells, found["worst_tokens"])),
    )


def agreement(found: Json) -> str:
    rate, interval = found["top_token_agreement"], found["top_token_agreement_interval"]
    return with_interval({"rate": rate, "interval": interval}) if interval else percent(rate)


def _token_cells(row: Json) -> list[str]:
    """Quoted, since a token's spaces are part of it."""
    token, after, top = (
        json.dumps(row[key], ensure_ascii=False)
        for key in ("token", "after", "candidate_top_token")
    )
    moved = f"{percent(row['reference_probability'])} -> {percent(row['candidate_probability'])}"
    return [token, after, row["task"], nats(row["kl"]), moved, top]
