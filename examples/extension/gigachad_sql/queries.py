"""A check, which needs no answer key, and a scorer, which does."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

from gigachad import GigachadError, Score, Task

MAX_STEPS = 1_000_000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)


def runs(output: str, task: Task) -> None:
    """The route's check: all that production could know is whether the query runs."""
    _rows(output, task)


def same_rows(output: str, task: Task) -> Score:
    """The query finds the rows that the key's query finds, in any order."""
    try:
        wanted = _rows(task.expected, task)
    except ValueError as error:  # The task is at fault, so this must not count as a miss.
        raise GigachadError(f"the key of {task.id} is broken: {error}") from None
    found = _rows(output, task)
    missing, extra = (wanted - found).total(), (found - wanted).total()
    overlap = (wanted & found).total() / (wanted | found).total() if missing or extra else 1.0
    return Score(found == wanted, overlap, f"{missing} rows missing, {extra} too many")


same_rows.needs = "expected"
same_rows.version = 1


def _rows(answer: str, task: Task) -> Counter[tuple]:
    """A `ValueError` turns the answer down. The query can only read, and only for so long."""
    query = re.sub(r"\A```\w*|```\Z", "", answer.strip())
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(task["database"])
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10_000)
        database.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
        )
        database.set_progress_handler(lambda: True, MAX_STEPS)
        try:
            cursor = database.execute(query)
            if cursor.description is None:
                raise ValueError("there is no query")
            return Counter(cursor)
        except sqlite3.Error as error:
            raise ValueError(f"the query does not run: {error}") from None
