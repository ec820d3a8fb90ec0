"""A configured suite's tasks, each with its route."""

from pathlib import Path
from typing import NamedTuple

from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.organ import Organ
from gigachad.core.settings import Config, Suite
from gigachad.core.task import UNSUPPORTED, Task
from gigachad.core.template import slots_of, squash
from gigachad.pipeline.dispatch import dispatch
from gigachad.tasks.expected import fields_of
from gigachad.tasks.layout import Wanted
from gigachad.tasks.row import Row
from gigachad.tasks.rows import rows_in
from gigachad.tasks.sources import is_function, task_columns, yielded_rows
from gigachad.tasks.tasks import Reading


class SuiteTasks(NamedTuple):
    tasks: list[Task]
    description: str
    """One line: the columns that were used, and how many tasks have a key."""


def load_suite(config: Config, name: str, override: Path | None = None) -> list[Task]:
    """`override` is a file to use in place of the suite's own."""
    return read_suite(config, name, override).tasks


def read_suite(config: Config, name: str, override: Path | None = None) -> SuiteTasks:
    if name not in config.suites:
        raise GigachadError(unknown("suite", name, config.suites))
    suite = config.suites[name]
    renames = suite.columns if isinstance(suite.columns, dict) else {}
    headerless = () if isinstance(suite.columns, dict) else suite.columns
    own = config.organs.get(suite.route or "")
    organs = [own] if own else [config.organs[route] for route in config.routes]
    slots = [slot for organ in organs for slot in slots_of(organ.template)]
    columns = task_columns([*filter(None, renames.values()), *headerless, *slots], headerless)
    if override is not None:
        rows = rows_in(override, columns)
    elif suite.tasks is None:
        raise GigachadError(f"suite {name!r} has no tasks: give --gigachad-tasks={name}=FILE")
    elif is_function(suite.tasks):
        rows = yielded_rows(suite.tasks, config.root, suite.limit, columns)
    else:
        rows = rows_in(config.root / suite.tasks, columns)[: suite.limit]
    router = _Router(config, suite)
    organs = router.organs_named(rows)
    templates = [slots_of(organ.template) for organ in organs] or [("input",)]
    wanted = Wanted(
        renames={columns.name(ours): theirs for ours, theirs in renames.items()},
        slots=list(dict.fromkeys(slot for slots in templates for slot in slots)),
        notes=[*suite.slices, *["output"] * suite.recorded_answers],
        fields=[field for organ in organs for field in fields_of(organ)],
        needs_input=all("input" in slots for slots in templates),
        is_headerless=bool(headerless),
    )
    reading = Reading(rows, wanted, router, router.refuse_examples)
    tasks = reading.tasks if override else _sampled(reading.tasks, suite)
    choosing = {name for name, organ in config.organs.items() if organ.choose}
    return SuiteTasks(tasks, _description(reading, tasks, choosing))


def _sampled(tasks: list[Task], suite: Suite) -> list[Task]:
    """Each task's luck depends on its id alone, so a new row can displace at most one other."""
    if suite.sample is None:
        return tasks
    ranked = sorted((task.id for task in tasks), key=lambda name: digest([suite.seed, name]))
    drawn = set(ranked[: suite.sample])
    return [task for task in tasks if task.id in drawn]


def _description(reading: Reading, tasks: list[Task], choosing: set[str]) -> str:
    count = f"{len(tasks):,} task{'s' * (len(tasks) != 1)}"
    if len(tasks) < len(reading.tasks):
        count += f" sampled from {len(reading.tasks):,}"
    sent = [reading.layout.instruction, reading.layout.sources.get("input")]
    sent += [column for task in tasks for column in task.sent_columns]
    sent += ["tools"] * any(task.tools for task in tasks)
    parts = [f"{count}, input from {_listed([f'`{name}`' for name in sent if name])}"]
    unsent = [c for c in ("context", "choices") if c not in sent and any(c in t for t in tasks)]
    parts += [f"`{column}` is in no template" for column in unsent]
    keyed = sum(task.has_key for task in tasks)
    source = f", from {_listed(list(reading.keys))}" if keyed else ""
    parts.append(f"{keyed:,} with a key{source}")
    if odds := [_chance(task) for task in tasks if task.route in choosing and task.has_key]:
        parts.append(f"a guess gets {sum(odds) / len(odds):.1%}")
    if reading.repeats:
        parts.append(f"{reading.repeats:,} repeated row{'s' * (reading.repeats > 1)} left out")
    return "; ".join(parts)


def _chance(task: Task) -> float:
    keys = task.expected if isinstance(task.expected, list) else [task.expected]
    return sum(choice in keys for choice in task["choices"]) / len(task["choices"])


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")


class _Router:
    def __init__(self, config: Config, suite: Suite) -> None:
        self.config, self.suite = config, suite
        self.routes = {*config.routes, UNSUPPORTED}
        self.examples: dict[str, list[Organ]] = {}
        for organ in config.organs.values() if suite.scored else ():
            for example in organ.examples:
                asked = example.input if organ.helper else organ.user_turn(example)
                self.examples.setdefault(_wording(example.input), []).append(organ)
                self.examples.setdefault(_wording(asked), []).append(organ)

    def __call__(self, row: Row, text: str, written: str | None) -> tuple[str, Organ | None]:
        route = self._route(row, text, written or self.suite.route)
        return route, self.config.organs.get(route)

    def organs_named(self, rows: list[Row]) -> list[Organ]:
        named = {squash(str(row.values.get("route") or self.suite.route)) for row in rows}
        return [self.config.organs[name] for name in self.config.routes if squash(name) in named]

    def refuse_examples(self, row: Row, task: Task) -> None:
        own = self.config.organs.get(task.route or "")
        if task.turns or task.later_turns or not self.examples:
            return
        # With other slots, one question may be asked of many passages.
        asked = own.user_turn(task) if own and task.sent_columns else task.input
        for organ in self.examples.get(_wording(asked), ()):
            if (organ is own and _tells(organ, task)) or organ.helper:
                raise row.error(
                    f"this task is also a few-shot example of the organ {organ.name!r}, "
                    "so its score would mean nothing; change one of them"
                )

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


def _tells(organ: Organ, task: Task) -> bool:
    """Many questions read "Which is true?", and differ only in their choices."""
    return not organ.choose or any(
        _wording(example.input) == _wording(task.input)
        and _wording(example.text) in map(_wording, task["choices"])
        for example in organ.examples
    )


def _wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!?")
