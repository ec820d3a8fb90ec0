"""What a row sends besides its input: turns, tools, choices, and the columns that fill slots."""

from contextlib import suppress
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.task import KEYS
from gigachad.core.template import OWN_SLOTS, column_for, shown, slots_of
from gigachad.core.tools import as_tool, is_tool
from gigachad.core.turns import are_messages, exchange_of, read_messages
from gigachad.tasks.json_rows import decode
from gigachad.tasks.layout import key_as_slot
from gigachad.tasks.row import Row

Values = dict[str, Any]


def listed(row: Row, column: str, *, in_text: bool = True) -> Any:
    """The column's value. A list that a cell holds as JSON is unpacked."""
    value = row.values.get(column)
    if in_text and isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            return decode(value)
    return value


def take_turns(row: Row, *, is_conversation: bool) -> tuple[Values, Any]:
    """The task's `turns` and `later_turns`, and a last reply. Edits the row's values."""
    values, reply = row.values, None
    turns: Values = {"turns": [], "later_turns": []}
    column = "input"
    try:
        for column, place in (("turns", "turns"), ("history", "turns"), ("later_turns",) * 2):
            if column in values and are_messages(written := listed(row, column)):
                turns[place] += read_messages(written)
                del values[column]
        column = "input"
        written = listed(row, column, in_text=is_conversation or bool(row.delimiter))
        if are_messages(written):
            earlier, values["input"], later, reply = exchange_of(written)
            turns = {"turns": turns["turns"] + earlier, "later_turns": later}
        elif is_conversation and isinstance(written, list):
            raise GigachadError("each message needs a `role` and `content`, or `from` and `value`")
    except GigachadError as error:
        raise row.error(f"`{'messages' if is_conversation else column}`: {error}") from None
    return turns, reply


def take_tools(row: Row) -> list[Values]:
    """A `tools` column that holds no records is a note."""
    tools = listed(row, "tools")
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        return []
    if not all(map(is_tool, tools)):
        raise row.error("each of `tools` needs a `name`, and its `parameters` as a JSON Schema")
    del row.values["tools"]
    return list(map(as_tool, tools))


def gather_choices(row: Row) -> bool:
    """From a list, or from columns `A`, `B` and so on. Edits the row's values."""
    name = "choices" if "choices" in row.values else "options"
    choices = listed(row, name)
    if isinstance(choices, dict) and choices.get("label") == list(
        ascii_uppercase[: len(choices.get("text") or ())]
    ):
        choices = choices["text"]
    if choices is None and "B" in row.values:
        letters = takewhile(lambda one: one in row.values or one in row.header, ascii_uppercase)
        choices = [row.values.get(letter, "") for letter in letters]
        while choices and choices[-1] == "":
            choices.pop()
    if isinstance(choices, list) and 2 <= len(choices) <= len(ascii_uppercase):
        row.values["choices"] = choices
        return True
    return False


def slot_columns(row: Row, organ: Organ, keys: list[str]) -> list[str]:
    """The columns that fill the organ's template. A table's empty cell fills its slot too."""
    columns = []
    for slot in slots_of(organ.template):
        if slot in OWN_SLOTS:
            continue
        name = column_for(slot, row.values) or column_for(slot, dict.fromkeys(row.header))
        name = name or slot
        if name in keys or name.partition(".")[0] in KEYS or name.lower().startswith("expect"):
            raise row.error(key_as_slot(name))
        if name in row.values or name in row.header:
            row.values.setdefault(name, "")
            columns.append(name)
    return columns


def input_from_slots(row: Row, slots: list[str]) -> str:
    """Stands for the task in reports. Without the wording, so that prompts can be compared."""
    columns = sorted({name for slot in slots if (name := column_for(slot, row.values))})
    return "\n".join(f"{name}: {shown(name, row.values[name])}" for name in columns)
