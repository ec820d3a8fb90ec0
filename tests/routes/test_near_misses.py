"""Model-written good answers, and wrong ones a word or two away. docs/routes.md has the rates."""

import json
from pathlib import Path

import pytest

from gigachad import verify

LINES = Path(__file__).with_name("near_misses.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = [json.loads(line) for line in LINES]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['set']}-{row['route']}")
def test_only_the_stated_limits_are_misjudged(row):
    misjudged = [
        output
        for output in row["good"] + row["wrong"]
        if verify(row["route"], output, row["task"]).ok != (output in row["good"])
    ]
    assert misjudged == row.get("misjudged", [])


def test_a_number_of_a_million_digits_gets_a_verdict():
    price = f"It costs ${'9' * 1_100_000} million."
    assert not verify("claim_extractor", json.dumps([{"claim": price}]), "It costs $9 million.")
    for output in (price, price.replace("million", "now")):
        assert not verify("renderer", output, '{"cost": 9}')
