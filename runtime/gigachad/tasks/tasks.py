"""From rows to tasks, for a file alone or for a configured suite."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.organ import Organ
from gigachad.core.settings import Config, Suite
from gigachad.core.task import CHAINS, Chain, Task, task_id
from gigachad.tasks.code_formats import CASE_COLUMNS, PROMPT_COLUMNS, as_task_row
from gigachad.tasks.expected import PREFIX, expected_value
from gigachad.tasks.row import Row, squash
from gigachad.tasks.rows import read_rows

_COLUMNS = frozenset(
    {"input", "id", "route", "expected", "entry_point", "tests", "output", "skip_chains"}
)
_NOT_ORGAN_ROUTES = ("unsupported", "chat")
_SURROGATE = re.compile("[\ud800-\udfff]")
Router = Callable[[Row, str, str | None], tuple[str | None, Organ | None]]
"""From a row, its input and the route that it names, to its route and that route's organ."""


def load_tasks(path: Path | str) -> list[Task]:
    """The tasks in a file, with routes as written there."""
    return _tasks(_read(Path(path)), lambda row, text, route: (route, None))


def load_suite(config: Config, name: str, override: Path | None = None) -> list[Task]:
    """A suite's tasks, each with a route. `override` is a file to use in place of its own."""
    if name not in config.suites:
        raise GigachadError(unknown("suite", name, config.suites))
    suite = config.suites[name]
    if override is not None:
        rows = _read(override)
    elif suite.tasks is not None:
        rows = _read(config.root / suite.tasks)[: suite.limit]
    else:
        raise GigachadError(f"suite {name!r} has no tasks: give --gigachad-tasks={name}=FILE")
    return _tasks(rows, _SuiteRouter(config, suite))


class _SuiteRouter:
    def __init__(self, config: Config, suite: Suite) -> None:
        self.config, self.suite = config, suite
        self.routes = {*config.routes, *_NOT_ORGAN_ROUTES}
        self.examples: dict[str, list[Organ]] = {}
        for organ in config.organs.values() if suite.scored else ():
            for example in organ.examples:
                self.examples.setdefault(_wording(example.input), []).append(organ)

    def __call__(self, row: Row, text: str, written: str | None) -> tuple[str, Organ | None]:
        route = self._route(row, text, written or self.suite.route)
        for organ in self.examples.get(_wording(text), ()):
            if organ.name == route or not organ.is_route:
                raise row.error(
                    f"this task is also a few-shot example of the organ {organ.name!r}, "
                    "so its score would mean nothing; change one of them"
                )
        return route, self.config.organs.get(route)

    def _route(self, row: Row, text: str, written: str | None) -> str:
        if written is None:
            from gigachad.pipeline.dispatch import dispatch

            route = dispatch(self.config, text, allow_chat=self.suite.fallback).route
            # Whatever its wording, a row with an entry point or tests asks for code.
            is_code = _name(row, "entry_point") or row.values.get("tests")
            other = route in _NOT_ORGAN_ROUTES or self.config.route(route).answer != "code"
            return "code_skeleton" if is_code and other else route
        if written in self.routes:
            return written
        alike = [route for route in self.routes if squash(route) == squash(written)]
        if len(alike) != 1:
            raise row.error(unknown("route", written, self.routes))
        return alike[0]


def _wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!?")


def _read(path: Path) -> list[Row]:
    return read_rows(path, ("input", *PROMPT_COLUMNS), (*_COLUMNS, *CASE_COLUMNS))


def _tasks(rows: list[Row], router: Router) -> list[Task]:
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
        output=_text(row, "output"),
        skip_chains=_skipped_chains(row),
        extra={
            name: value
            for name, value in row.values.items()
            if name not in _COLUMNS and not name.startswith(PREFIX)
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
        raise row.error(f"`tests` is not Python: {error.msg}, on its line {error.lineno}") from None
    return tests


def _skipped_chains(row: Row) -> tuple[Chain, ...]:
    """A list, or names in one cell. The organ is always asked, so its chain cannot be skipped."""
    names = re.findall(r"\w+", (_text(row, "skip_chains") or "").lower())
    for name in set(names).difference(CHAINS[1:]):
        raise row.error(f"`skip_chains`: {unknown('chain', name, CHAINS[1:])}")
    return tuple(chain for chain in CHAINS if chain in names)
