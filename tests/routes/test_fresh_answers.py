"""Model-written answers and prompts on new tasks. Each set is held to its total."""

import json
from pathlib import Path

import pytest

from gigachad import dispatch, load_config, verify

ENGINEERING = ("ariz", "contradiction_extractor", "triz_operator")
FILLER = ("echo", "loop", "placeholder", "repeated_field")


def rows(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


ANSWERS = rows("fresh_answers.jsonl")


def misjudged(chosen):
    return [r for r in chosen if verify(r["route"], r["output"], r["task"]).ok != r["good"]]


@pytest.mark.parametrize("route", ENGINEERING)
def test_held_out_good_answers_pass(route):
    good = [r for r in ANSWERS if (r["set"], r["route"], r["good"]) == ("held_out", route, True)]
    assert len(good) == 50
    assert len(misjudged(good)) <= 0.02 * len(good)


def test_good_answers_pass_on_every_route():
    good = [row for row in ANSWERS if row["good"]]
    assert len(misjudged(good)) <= 0.02 * len(good)


def test_held_out_filler_fails():
    filler = [r for r in ANSWERS if r["set"] == "held_out" and r.get("kind") in FILLER]
    assert len(filler) == 14
    assert len(misjudged(filler)) == 0


def test_dispatch():
    config, prompts = load_config(), rows("fresh_prompts.jsonl")
    assert [row for row in prompts if dispatch(config, row["text"]).route != row["route"]] == []
