"""Model-written answers and prompts on new tasks. docs/audit.md says how the sets were made."""

import json
from pathlib import Path

import pytest

import gigachad
from gigachad.config import load_config
from gigachad.pipeline.dispatch import dispatch

MISS = pytest.mark.xfail(strict=True, reason="a limit stated in docs/audit.md")


def rows(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [
        pytest.param(row, id=f"{line}-{row['route']}", marks=[MISS] * ("known_miss" in row))
        for line, row in enumerate(map(json.loads, lines), start=1)
    ]


@pytest.mark.parametrize("row", rows("fresh_answers.jsonl"))
def test_verdict(row):
    verdict = gigachad.verify(row["route"], row["output"], row["task"])
    assert verdict.ok == row["good"], verdict.reason


@pytest.mark.parametrize("row", rows("fresh_prompts.jsonl"))
def test_dispatch(row):
    assert dispatch(load_config(), row["text"]).route == row["route"]
