import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import accumulate

import pytest

from gigachad.core.errors import GigachadError
from gigachad.pipeline.conductance import updated
from gigachad.pipeline.conductance_store import StoredConductances

KEY = ("f00d", "ariz", "task_9fb94e0b7910c121")
FORMAT_1 = """
CREATE TABLE conductance (
    fingerprint TEXT, route TEXT, task_id TEXT, chain TEXT, value REAL NOT NULL,
    PRIMARY KEY (fingerprint, route, task_id, chain));
INSERT INTO conductance VALUES ('f00d', 'ariz', 'task_9fb94e0b7910c121', 'organ_repair', -0.2);
INSERT INTO conductance VALUES ('beef', 'ariz', 'task_9fb94e0b7910c121', 'organ_7b', 0.36);
PRAGMA user_version = 1;
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.sqlite3"


def caller(path, body):
    script = (
        "import os, sys\nfrom gigachad.pipeline.conductance_store import StoredConductances\n"
        f"store = StoredConductances({str(path)!r}, *{KEY})\n{body}"
    )
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe, text=True)


def test_format_1_is_read(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(FORMAT_1)
    store = StoredConductances(path, *KEY)
    assert store.read() == {"organ_only": 0, "organ_repair": -0.2, "organ_7b": 0}
    assert store.feed("organ_repair", True) == (-0.2, 0.04)


def test_parallel_callers_lose_no_update(path):
    body = "print(flush=True); input()\nfor _ in range(10): print(store.feed('organ_7b', True)[1])"
    callers = [caller(path, body) for _ in range(4)]
    for each in callers:
        each.stdout.readline()
    for each in callers:
        print(file=each.stdin, flush=True)
    seen = [float(line) for each in callers for line in each.communicate()[0].split()]
    assert sorted(seen) == list(accumulate([True] * 40, updated, initial=0))[1:]


def test_a_kill_inside_a_transaction_leaves_the_last_value_and_no_lock(path):
    body = """
store.feed('organ_7b', False)
with store._transaction() as database:
    database.execute('PRAGMA cache_size = 1')  # So that the change reaches the file.
    database.execute('UPDATE conductance SET value = 1')
    database.execute('CREATE TABLE filler AS SELECT zeroblob(1000000)')
    os.kill(os.getpid(), 9)
"""
    killed = caller(path, body)
    killed.communicate()
    assert killed.returncode == -9
    assert StoredConductances(path, *KEY).feed("organ_7b", False) == (-0.2, -0.36)


def test_a_damaged_or_newer_store_is_named(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(GigachadError, match="format 2 needs a newer"):
        StoredConductances(path, *KEY).read()
    path.write_text("not a database " * 20)
    with pytest.raises(GigachadError, match=r"store\.sqlite3: .*deleting it"):
        StoredConductances(path, *KEY).read()
