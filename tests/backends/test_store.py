"""Answers and scores kept between runs."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from threading import Thread

import pytest
from filelock import FileLock

from gigachad.backends import entailment, store
from gigachad.backends.cpu import backend as engine
from gigachad.cli import main
from gigachad.core.folders import FRESH
from projects import tiny_checkpoint  # noqa: F401
from tiny_models import make_model

CONFIG = """
[profiles.default]
model = "cpu:model"
fallback = "none"

[organs.say]
prompt = "Say it."
max_tokens = 6

[suites.words]
tasks = "words.csv"
route = "say"
"""
TEST = """
import pytest

@pytest.mark.words
def test_words(outcome):
    outcome.check()
"""


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("GIGACHAD_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def run(tiny_checkpoint, pytester):  # noqa: F811
    shutil.copytree(tiny_checkpoint, pytester.path / "model")
    pytester.makefile(".toml", gigachad=CONFIG)
    pytester.makefile(".csv", words="input,expected\na,x\nb,x\nc,x\n")
    pytester.makepyfile(test_words=TEST)

    def run(*options):
        ran = pytester.runpytest("-m", "words", "--gigachad-out=out", *options)
        summary = json.loads((pytester.path / "out/summary.json").read_text())
        run.lines, run.rows = ran.outlines, summary["rows"]
        return summary["stored_completions"]

    return run


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_second_run_gives_the_same_rows_and_loads_no_model(run, monkeypatch):
    assert run() == 0
    first = run.rows
    monkeypatch.delattr(engine, "Network")
    assert run() == 3
    assert run.rows == first
    assert "3 of 3 answers reused from earlier runs" in run.lines


def test_only_what_changed_is_asked_again(run, pytester, monkeypatch):
    run()
    edit(pytester.path / "words.csv", "a,x\nb,x", "a,y\nd,x")
    assert run("--gigachad-seed=5") == 2
    mixed = [row["final"] for row in run.rows]
    assert run("--gigachad-fresh") == 0
    assert [row["final"] for row in run.rows] == mixed
    assert run("--gigachad-precision=fp32") == 0
    edit(pytester.path / "gigachad.toml", "max_tokens = 6", "max_tokens = 6\ntemperature = 1")
    assert [run(), run(), run("--gigachad-seed=1")] == [0, 3, 0]
    make_model(pytester.path / "model", seed=1, hidden_size=64, intermediate_size=64)
    assert [run(), run()] == [0, 3]
    monkeypatch.setattr(engine, "engine_identity", lambda: "other code")
    assert run() == 0


def test_a_gate_on_time_and_an_inexact_backend_reuse_nothing(run, pytester):
    assert [run("--gigachad-model=transformers:model") for _ in "12"] == [0, 0]
    run()
    edit(pytester.path / "gigachad.toml", "[suites", "[gates.words]\nmax_time_growth = 1\n[suites")
    assert run() == 0


def test_a_damaged_store_costs_only_time_until_it_is_cleared(run, capsys):
    path = store.store().path
    path.parent.mkdir(parents=True)
    path.write_bytes(b"not a database" * 100)
    assert [run(), run()] == [0, 0]
    assert not any(row["error"] for row in run.rows)
    assert main(["cache", "clear"]) == 0
    assert [run(), run()] == [0, 3]


def test_scores_are_kept_by_pair(monkeypatch):
    asked = []

    class Model:
        def relations(self, pairs):
            asked.extend(pairs := list(pairs))
            return [entailment.Relation(1 / len(premise), 0.1, 0.2) for premise, _ in pairs]

    monkeypatch.setattr(entailment, "loaded", Model)
    first = entailment.relations([("abc", "d"), ("ab", "cd")])
    assert entailment.relations([("a", "\ud800"), ("ab", "cd"), ("abc", "d")])[1:] == first[::-1]
    assert len(asked) == 3
    monkeypatch.setenv(FRESH, "1")
    entailment.relations([("abc", "d")])
    assert len(asked) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="folders have no mode there")
def test_it_is_private_and_bounded_and_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 200_000)
    kept = store.store()
    for hour in range(200):
        monkeypatch.setattr(store, "_hour", lambda hour=hour: hour)
        kept.keep({bytes([hour]): bytes(5000)})
        kept.recall([b"\0"])
    found = kept.recall(bytes([number]) for number in range(200))
    assert 10 < len(found) <= 40
    assert {b"\0", bytes([199])} <= found.keys()
    assert kept.path.parent.stat().st_mode & 0o077 == 0


def test_writers_that_run_at_once_and_are_killed_lose_nothing_that_they_kept():
    script = (
        "import os, sys; from gigachad.backends.store import store\n"
        "for n in range(200): store().keep({f'{sys.argv[1]}{n}'.encode(): b'v'})\n"
        "os._exit(9)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [9] * 3
    keys = [f"{name}{number}".encode() for name in "abc" for number in range(200)]
    assert store.store().recall(keys) == dict.fromkeys(keys, b"v")


def test_a_writer_waits_for_another_that_is_making_the_store(tmp_path):
    kept = store.Store(tmp_path / "answers.sqlite")
    writer = Thread(target=kept.keep, args=[{b"key": b"v"}])
    with FileLock(tmp_path / "opening.lock"), closing(sqlite3.connect(kept.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        writer.start()
        writer.join(0.3)
    writer.join()
    assert kept.recall([b"key"]) == {b"key": b"v"}
