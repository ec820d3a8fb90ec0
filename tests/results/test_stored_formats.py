"""Files that users have on disk. Never edit a sample: add one when a format changes."""

import json
import re
from pathlib import Path

import msgspec

from gigachad.core.trace import read_trace
from gigachad.results.baseline import read_baseline
from gigachad.results.sources import load_scores
from gigachad.results.summary import summarise

SAMPLES = Path(__file__).parent / "format_1"


def holds(whole, part):
    """Whether every stored value survived. Later versions may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def stored(name):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    return json.loads(re.sub(r'"format": ?1,', "", text))  # It is raised as the file is read.


def test_the_baseline_opens_whole():
    scores = read_baseline(SAMPLES / "baseline.json")
    assert holds(msgspec.to_builtins(scores), stored("baseline.json"))


def test_the_trace_opens_whole():
    trace = read_trace(SAMPLES)
    tables = (trace.plans, trace.fingerprints, trace.choices, trace.nodes, trace.results)
    kept = [trace.header, *trace.checks, trace.judgement]
    kept += [record for table in tables for record in table.values()]
    lines = (SAMPLES / "trace.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(kept) == len(lines)
    for line in lines:
        assert any(holds(msgspec.to_builtins(record), json.loads(line)) for record in kept), line


def test_the_trace_still_gives_its_summary_and_its_baseline():
    assert holds(summarise(read_trace(SAMPLES)), stored("summary.json"))
    assert load_scores(SAMPLES / "summary.json") == load_scores(SAMPLES / "baseline.json")
    assert holds(msgspec.to_builtins(load_scores(SAMPLES)["ariz"]), stored("baseline.json"))
