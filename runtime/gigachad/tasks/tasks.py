"""From rows to tasks."""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from msgspec.structs import replace

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.organ import Organ
from gigachad.core.task import CHAINS, COLUMNS, KEYS, Chain, Task, are_assertions
from gigachad.core.template import shown
from gigachad.tasks import promptfoo, sent
from gigachad.tasks.choices import take_choices, unnest, usual_forms
from gigachad.tasks.code_formats import as_task_row
from gigachad.tasks.expected import expected_value, key_columns
from gigachad.tasks.json_rows import decode
from gigachad.tasks.layout import Layout, Wanted
from gigachad.tasks.row import Row
from gigachad.tasks.rows import rows_in
from gigachad.tasks.sources import task_columns

_SURROGATE = re.compile("[\ud800-\udfff]")
Router = Callable[[Row, str, str | None], tuple[str | None, Organ | None]]
"""From a row, its input and the route that it names, to its route and that route's organ."""


def load_tasks(path: Path | str) -> list[Task]:
    """The tasks in a file, with routes as written there."""
    rows = rows_in(Path(path), task_columns())
    return Reading(rows, Wanted(), lambda row, text, route: (route, None)).tasks


class Reading:
    """A file's tasks, and the columns that they came from."""

    def __init__(
        self,
        rows: list[Row],
        wanted: Wanted,
        router: Router,
        inspect: Callable[[Row, Task], None] = lambda row, task: None,
    ) -> None:
        self._wanted, self._router = wanted, router
        self.keys: Counter[str] = Counter()
        """How many rows each source of keys has served."""
        self.repeats = 0
        if "input" not in wanted.renames:
            rows = [as_task_row(row) for row in rows]
        rows = [promptfoo.with_assertions(row) for row in rows]
        self.layout = Layout(rows, wanted)
        self._usual_forms = cache(lambda: usual_forms(map(self.layout.own, rows)))
        seen: dict[str, tuple[Row, Task]] = {}
        for written in rows:
            row = self.layout.own(written)
            task = self._task(row)
            inspect(row, task)
            first_row, first = seen.setdefault(task.id, (written, task))
            if first is task:
                continue
            if task.id != task.default_id:
                raise row.error(f"duplicate id {task.id!r}, first used on {first_row.place}")
            if (task.content, task.extra) != (first.content, first.extra):
                raise row.error(
                    f"duplicate of the input on {first_row.place}, with another key, route or note;"
                    " drop one, or give each an id"
                )
            self.repeats += 1
        self.tasks = [task for _, task in seen.values()]

    def _task(self, row: Row) -> Task:
        values, layout = row.values, self.layout
        values.pop("sent_columns", None)  # A file that was written from tasks has it.
        turns, reply = sent.take_turns(row, is_conversation=layout.is_conversation)
        text = self._input(row)
        route, organ = self._router(row, text, _name(row, "route"))
        chooses, places = bool(organ and organ.choose), bool(organ and organ.places_choices)
        if chooses:
            unnest(row)
            text, chosen = self._input(row), take_choices(row, self._usual_forms)
        # Beside a plain `input`, such columns have always been notes.
        is_foreign = layout.sources.get("input") != "input" or bool(layout.instruction)
        may_list = is_foreign or self._wanted.is_headerless
        has_choices = chooses or (may_list and sent.gather_choices(row))
        keys = self._keys(row, organ, reply)
        columns = sent.slot_columns(row, organ, keys) if organ else []
        columns = [name for name in columns if name != layout.sources.get("input")]
        if has_choices and not (places or chooses):
            text = f"{text.rstrip()}\n{shown('choices', values['choices'])}"
        if has_choices or (places and sent.gather_choices(row)):
            columns = [name for name in columns if name not in (*ascii_uppercase, "options")]
            columns.append("choices")
        if is_foreign and "system" not in columns and isinstance(values.get("system"), str):
            system = values.pop("system")
            turns["turns"][:0] = [{"role": "system", "content": system}] * bool(system.strip())
        entry_point = _name(row, "entry_point")
        if entry_point is not None and not entry_point.isidentifier():
            raise row.error(f"`entry_point` must be a Python name, not {entry_point[:60]!r}")
        task = Task(
            input=text,
            route=route,
            expected=chosen if chooses else expected_value(row, organ),
            entry_point=entry_point,
            tests=_tests(row),
            facts=_facts(row),
            assertions=_assertions(row),
            output=_text(row, "output"),
            skip_chains=_skipped_chains(row),
            tools=[] if "tools" in columns else sent.take_tools(row),
            sent_columns=tuple(sorted(set(columns))),
            extra={n: cell for n, cell in values.items() if n not in COLUMNS and n not in keys},
            **turns,
        )
        if organ:
            _require_sendable(row, task, organ)
        return replace(task, id=_name(row, "id") or task.default_id)

    def _input(self, row: Row) -> str:
        text = _text(row, "input") or ""
        if text.strip():
            return text
        others = [slot for slot in self._wanted.slots if slot not in COLUMNS]
        filled = sent.input_from_slots(row, others)
        if filled and not self._wanted.needs_input:
            return filled
        if filled and ("input" in row.values or "input" in row.header):
            return ""  # As in Alpaca, where the instruction may say it all.
        names = (self.layout.sources.get(name, name) for name in row.values if name != "input")
        found = ", ".join(map(repr, names))[:200] or "nothing"
        if not self._wanted.needs_input:
            slots = ", ".join(f"{{{slot}}}" for slot in self._wanted.slots)
            raise row.error(f"no column fills the template's {slots}; the row has {found}")
        source = self.layout.sources.get("input")
        advice = "" if source else '. Name it with columns = { input = "NAME" }'
        raise row.error(f"`{source or 'input'}` is missing or empty; the row has {found}{advice}")

    def _keys(self, row: Row, organ: Organ | None, reply: Any) -> list[str]:
        """The columns that `expected` is read from. A conversation's last reply becomes one."""
        keys = list(key_columns(row, organ).values())
        names = [self.layout.sources.get(name, name) for name in keys]
        if reply is not None and "expected" not in self._wanted.renames:
            if keys:
                raise row.error(
                    f"the last assistant turn and `{names[0]}` could each be the key; drop the"
                    f' turn, or give the suite columns = {{ expected = "{names[0]}" }}'
                )
            row.values["expected"], keys = reply, ["expected"]
            self.keys["the last assistant turn"] += 1
        names += [key for key in KEYS[1:] if row.values.get(key)]
        self.keys.update(f"`{name}`" for name in names)
        return keys


def _require_sendable(row: Row, task: Task, organ: Organ) -> None:
    try:
        turn = organ.user_turn(task)
    except GigachadError as error:
        raise row.error(str(error)) from None
    around = [turn, *(m["content"] for m in (*task.turns, *task.later_turns))]
    if organ.choose:
        if task.turns or task.later_turns or task.tools:
            raise row.error(f"organs.{organ.name} reads plain text, with no other turns or tools")
        around += task["choices"]
    if any(not text.isascii() and _SURROGATE.search(text) for text in around):
        raise row.error("the row holds half of a surrogate pair, which is not text")
    if organ.constrain and organ.schema is None and not organ.tools_for(task):
        raise row.error(f"organs.{organ.name} must call a tool, and the row has no `tools`")
    if organ.constrain and organ.schema is not None and task.tools:
        raise row.error(f"organs.{organ.name} is constrained to a schema, so it cannot use `tools`")


def _assertions(row: Row) -> list[dict[str, Any]] | None:
    if not are_assertions(row.values.get("assertions")):
        return None
    return [promptfoo.checked(row, "assertions", one) for one in row.values.pop("assertions")]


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
