"""A configured suite's tasks, each with its route."""

from pathlib import Path

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.organ import Organ
from gigachad.core.settings import Config, Suite
from gigachad.core.task import UNSUPPORTED, Task
from gigachad.pipeline.dispatch import dispatch
from gigachad.tasks.row import Row, squash
from gigachad.tasks.sources import file_rows, source_rows
from gigachad.tasks.tasks import tasks_of


def load_suite(config: Config, name: str, override: Path | None = None) -> list[Task]:
    """`override` is a file to use in place of the suite's own."""
    if name not in config.suites:
        raise GigachadError(unknown("suite", name, config.suites))
    suite = config.suites[name]
    if override is not None:
        rows = file_rows(override)
    elif suite.tasks is not None:
        rows = source_rows(suite.tasks, config.root, suite.limit)
    else:
        raise GigachadError(f"suite {name!r} has no tasks: give --gigachad-tasks={name}=FILE")
    return tasks_of(rows, _Router(config, suite))


class _Router:
    def __init__(self, config: Config, suite: Suite) -> None:
        self.config, self.suite = config, suite
        self.routes = {*config.routes, UNSUPPORTED}
        self.examples: dict[str, list[Organ]] = {}
        for organ in config.organs.values() if suite.scored else ():
            for example in organ.examples:
                self.examples.setdefault(_wording(example.input), []).append(organ)

    def __call__(self, row: Row, text: str, written: str | None) -> tuple[str, Organ | None]:
        route = self._route(row, text, written or self.suite.route)
        for organ in self.examples.get(_wording(text), ()):
            if organ.name == route or organ.helper:
                raise row.error(
                    f"this task is also a few-shot example of the organ {organ.name!r}, "
                    "so its score would mean nothing; change one of them"
                )
        return route, self.config.organs.get(route)

    def _route(self, row: Row, text: str, written: str | None) -> str:
        if written is None:
            filled = [name for name, value in row.values.items() if value]
            return dispatch(self.config, text, allow_chat=self.suite.fallback, columns=filled).route
        if written in self.routes:
            return written
        alike = [route for route in self.routes if squash(route) == squash(written)]
        if len(alike) != 1:
            raise row.error(unknown("route", written, self.routes))
        return alike[0]


def _wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!?")
