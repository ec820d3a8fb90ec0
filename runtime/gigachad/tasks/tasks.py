"""From rows to tasks."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gigachad.core.errors import unknown
from gigachad.core.organ import Organ
from gigachad.core.task import CHAINS, Chain, Task, task_id
from gigachad.tasks.code_formats import as_task_row
from gigachad.tasks.expected import PREFIX, expected_value
from gigachad.tasks.json_rows import decode
from gigachad.tasks.row import COLUMNS, Row
from gigachad.tasks.sources import file_rows

_SURROGATE = re.compile("[\ud800-\udfff]")
Router = Callable[[Row, str, str | None], tuple[str | None, Organ | None]]
"""From a row, its input and the route that it names, to its route and that route's organ."""


def load_tasks(path: Path | str) -> list[Task]:
    """The tasks in a file, with routes as written there."""
    return tasks_of(file_rows(Path(path)), lambda row, text, route: (route, None))


def tasks_of(rows: list[Row], router: Router) -> list[Task]:
    tasks = []
    first_lines: dict[str, int] = {}
    for row in rows:
        task = _task(as_task_row(row), router)
        if task.id in first_lines:
            first = first_lines[task.id]
            if task.id == task_id(task.input):
                raise row.error(f"duplicate of the input on line {first}; drop it or give it an id")
            raise row.error(f"duplicate id {task.id!r}, first used on line {first}")
        first_lines[task.id] = row.line
        tasks.append(task)
    return tasks


def _task(row: Row, router: Router) -> Task:
    text = _text(row, "input")
    if text is None or not text.strip():
        found = ", ".join(repr(name) for name in row.values if name != "input")[:200] or "nothing"
        raise row.error(f"`input` is missing or empty; the row has {found}")
    route, organ = router(row, text, _name(row, "route"))
    entry_point = _name(row, "entry_point")
    if entry_point is not None and not entry_point.isidentifier():
        raise row.error(f"`entry_point` must be a Python name, not {entry_point[:60]!r}")
    return Task(
        input=text,
        id=_name(row, "id") or task_id(text),
        route=route,
        expected=expected_value(row, organ),
        entry_point=entry_point,
        tests=_tests(row),
        facts=_facts(row),
        output=_text(row, "output"),
        skip_chains=_skipped_chains(row),
        extra={
            name: value
            for name, value in row.values.items()
            if name not in COLUMNS and not name.startswith(PREFIX)
        },
    )


def _text(row: Row, column: str) -> str | None:
    """A record or a number stands for its JSON text."""
    value = row.values.get(column)
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if not text.isascii() and _SURROGATE.search(text):
        raise row.error(f"`{column}` holds half of a surrogate pair, which is not text")
    return text


def _name(row: Row, column: str) -> str | None:
    if isinstance(row.values.get(column), dict | list | bool):
        raise row.error(f"`{column}` must be text")
    return (_text(row, column) or "").strip() or None


def _tests(row: Row) -> str | None:
    tests = row.values.get("tests")
    if isinstance(tests, list) and all(isinstance(line, str) for line in tests):
        tests = "\n".join(tests)
    if tests is not None and not isinstance(tests, str):
        raise row.error("`tests` must be Python source, or a list of statements")
    if tests is None or not tests.strip():
        return None
    from gigachad.parsing.code_task import MAX_SOURCE, checked_tree

    # Otherwise a typing slip in the tests would be scored as the model's miss.
    try:
        if len(tests) <= MAX_SOURCE:
            checked_tree(tests)
    except SyntaxError as error:
        if "set_int_max_str_digits" in error.msg:  # The sandbox lifts that limit for tests.
            return tests
        raise row.error(f"`tests` is not Python: {error.msg}, on its line {error.lineno}") from None
    return tests


def _facts(row: Row) -> Any:
    """A table's cell holds JSON, or a statement a line."""
    facts = row.values.get("facts")
    if isinstance(facts, str):
        try:
            is_json = facts.lstrip().startswith(("[", "{"))
            facts = (
                decode(facts) if is_json else [*filter(None, map(str.strip, facts.splitlines()))]
            )
        except ValueError as error:
            raise row.error(f"`facts` is not valid JSON: {error}") from None
    lists = facts.values() if isinstance(facts, dict) else [facts]
    if facts and not all(_is_statements(statements, 2) for statements in lists):
        raise row.error("`facts` must be a list of statements, or such lists by field")
    return facts or None


def _is_statements(value: object, depth: int) -> bool:
    """A statement may itself be a list of its wordings."""
    if isinstance(value, list):
        return bool(depth and value) and all(_is_statements(item, depth - 1) for item in value)
    return isinstance(value, str) and bool(value.strip())


def _skipped_chains(row: Row) -> tuple[Chain, ...]:
    """A list, or names in one cell. The organ is always asked, so its chain cannot be skipped."""
    names = re.findall(r"\w+", (_text(row, "skip_chains") or "").lower())
    for name in set(names).difference(CHAINS[1:]):
        raise row.error(f"`skip_chains`: {unknown('chain', name, CHAINS[1:])}")
    return tuple(chain for chain in CHAINS if chain in names)
