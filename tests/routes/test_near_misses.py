"""Model-written good answers, and wrong ones a word or two away. docs/lab.md has the rates."""

import json
from pathlib import Path

from gigachad import verify

LINES = Path(__file__).with_name("near_misses.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = [json.loads(line) for line in LINES]


def error_rate(rows, label):
    verdicts = [verify(r["route"], output, r["task"]).ok for r in rows for output in r[label]]
    return verdicts.count(label == "wrong") / len(verdicts)


def test_good_answers_pass():
    assert error_rate(ROWS, "good") <= 0.02


def test_wrong_answers_fail_where_no_meaning_has_to_be_judged():
    assert error_rate([row for row in ROWS if row["route"] != "claim_extractor"], "wrong") <= 0.02


def test_a_number_of_a_million_digits_gets_a_verdict():
    price = f"It costs ${'9' * 1_100_000} million."
    assert not verify("claim_extractor", json.dumps([{"claim": price}]), "It costs $9 million.")
    for output in (price, price.replace("million", "now")):
        assert not verify("renderer", output, '{"cost": 9}')
