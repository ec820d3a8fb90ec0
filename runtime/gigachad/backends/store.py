"""Answers and scores kept between runs, in SQLite. Losing it loses only time."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock

from gigachad.core.folders import FRESH, cache_folder
from gigachad.core.progress import progress

MAX_BYTES = 512 << 20
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB NOT NULL, used INTEGER NOT NULL);
"""
_SIZE = "SELECT (page_count - freelist_count) * page_size FROM " + ", ".join(
    f"pragma_{name}" for name in ("page_count", "freelist_count", "page_size")
)
_EVICT = """DELETE FROM kept WHERE rowid IN
    (SELECT rowid FROM kept ORDER BY used, rowid LIMIT (SELECT count(*) / 4 + 1 FROM kept))"""


def key_of(scope: str, asked: bytes) -> bytes:
    """`scope` is all that decides the value, other than what was `asked`."""
    return hashlib.sha256(f"{scope}\0".encode() + asked).digest()


class Store:
    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()
        self._connection: sqlite3.Connection | None = None
        self._has_warned = False

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._connection is None or not self.path.exists():
                from filelock import FileLock

                # It holds what the user's models wrote.
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                opened = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
                # Of two that turn on WAL at once, SQLite refuses one without waiting.
                with FileLock(self.path.with_name("opening.lock"), timeout=30):
                    opened.executescript(_SCHEMA)
                self._connection = opened
            with self._connection:
                yield self._connection

    @contextmanager
    def _dispensable(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if not self._has_warned:
                cause = f"{self.path}: {error}; nothing is reused until `gigachad cache clear`"
                progress.show(cause, always=True)
            self._has_warned = True

    def recall(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        if not os.environ.get(FRESH):
            with self._dispensable(), self._transaction() as database:
                for key in keys:
                    found |= database.execute("SELECT key, value FROM kept WHERE key = ?", [key])
                touch = "UPDATE kept SET used = :hour WHERE key = :key AND used < :hour"
                database.executemany(touch, [{"key": key, "hour": _hour()} for key in found])
        return found

    def keep(self, values: dict[bytes, bytes]) -> None:
        """Past the limit, the quarter that was used longest ago goes."""
        with self._dispensable(), self._transaction() as database:
            rows = [(key, value, _hour()) for key, value in values.items()]
            database.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", rows)
            if database.execute(_SIZE).fetchone()[0] > MAX_BYTES:
                database.execute(_EVICT)

    def files(self) -> list[Path]:
        return sorted(self.path.parent.glob(f"{self.path.name}*"))

    def clear(self) -> None:
        with self._lock:
            if self._connection:
                with suppress(sqlite3.Error):
                    self._connection.close()
            self._connection = None
            for file in self.files():
                file.unlink(missing_ok=True)


def store() -> Store:
    return _store_at(cache_folder() / "answers" / "answers.sqlite", os.getpid())


@cache
def _store_at(path: Path, _process: int) -> Store:
    """A connection must not cross a fork."""
    return Store(path)


def _hour() -> int:
    return int(time.time() // 3600)
