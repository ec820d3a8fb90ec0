"""Conductances that outlast the process, for `gigachad run`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.records import CHAINS, Chain
from gigachad.pipeline.conductance import updated

STORE_NAME = "conductance.sqlite3"
FORMAT = 1
_TABLE = """CREATE TABLE IF NOT EXISTS conductance (
    fingerprint TEXT, route TEXT, task_id TEXT, chain TEXT, value REAL NOT NULL,
    PRIMARY KEY (fingerprint, route, task_id, chain))"""


class StoredConductances:
    def __init__(self, path: Path, fingerprint: str, route: str, task_id: str) -> None:
        self._path = path
        self._key = (fingerprint, route, task_id)

    def read(self) -> dict[Chain, float]:
        with self._transaction() as database:
            return self._read(database)

    def feed(self, chain: Chain, passed: bool) -> tuple[float, float]:
        with self._transaction() as database:
            before = self._read(database)[chain]
            after = updated(before, passed)
            row = (*self._key, chain, after)
            database.execute("REPLACE INTO conductance VALUES (?, ?, ?, ?, ?)", row)
        return before, after

    def _read(self, database: sqlite3.Connection) -> dict[Chain, float]:
        query = "SELECT chain, value FROM conductance WHERE (fingerprint, route, task_id) = (?,?,?)"
        return dict.fromkeys(CHAINS, 0.0) | dict(database.execute(query, self._key))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Takes the write lock first, so that parallel callers lose no update."""
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                [version] = database.execute("PRAGMA user_version").fetchone()
                if version == 0:
                    database.execute(_TABLE)
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                elif version != FORMAT:
                    raise sqlite3.DataError(f"format {version} needs a newer pytest-gigachad")
                yield database
        except sqlite3.Error as error:
            advice = "deleting it loses only what the chains have learnt"
            raise GigachadError(f"{self._path}: {error}; {advice}") from None
