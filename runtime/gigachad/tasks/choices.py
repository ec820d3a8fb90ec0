"""The choices of a row whose organ chooses among them, and the one that its key names."""

import ast
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from gigachad.core.choices import FORMS, Choices, Untyped
from gigachad.core.errors import GigachadError
from gigachad.core.template import column_for, squash
from gigachad.tasks.expected import expected_value
from gigachad.tasks.row import Row
from gigachad.tasks.sent import listed

_LETTERED = re.compile(r"(?:option|choice)?([a-z])")


def take_choices(row: Row, usual: Callable[[], Collection[str]]) -> Any:
    """Leave `choices` in the row as a list of texts, and return the key as the text of one."""
    key = _key(row)
    try:
        choices = _choices(row)
        row.values["choices"] = choices.texts
        if isinstance(key, list) and key and not choices.readings(key):
            return [choices.named_by(one, usual) for one in key]
        return None if key is None else choices.named_by(key, usual)
    except GigachadError as error:
        raise row.error(str(error)) from None


def usual_forms(rows: Iterable[Row]) -> set[str]:
    """Those in which every key can be read."""
    forms = set(FORMS)
    for row in rows:
        with suppress(GigachadError):  # That row will say so itself.
            if (key := _key(row)) is not None and not isinstance(key, list):
                forms &= _choices(row).readings(key).keys() or forms
    return forms


def unnest(row: Row) -> None:
    """ARC's own files hold `stem` and `choices` inside `question`. Edits the row's values."""
    asked = row.values.get("input")
    if isinstance(asked, dict) and {"stem", "choices"} <= asked.keys():
        row.values.update(input=asked["stem"], choices=asked["choices"])


def _key(row: Row) -> Any:
    key = expected_value(row, None)
    return Untyped(key) if row.delimiter and isinstance(key, str) else key


def _choices(row: Row) -> Choices:
    unnest(row)
    name = column_for("choices", row.values) or column_for("options", row.values)
    if name is None:
        return Choices(_lettered_columns(row))
    cell = listed(row, name)
    if isinstance(cell, str):
        cell = _written(cell.strip())
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):
        return Choices(cell["text"], _labels(cell.get("label", []), cell["text"]))
    if isinstance(cell, dict):
        return Choices(list(cell.values()), list(cell))
    if isinstance(cell, list) and all(isinstance(one, dict) and "text" in one for one in cell):
        labels = [one["label"] for one in cell if "label" in one]
        return Choices([one["text"] for one in cell], _labels(labels, cell))
    return Choices(cell)


def _labels(labels: Any, texts: list[Any]) -> list[Any]:
    if not isinstance(labels, list) or len({*map(str, labels)}) not in (0, len(texts)):
        raise GigachadError("each of the `choices` needs a `label` of its own")
    return labels


def _written(cell: str) -> Any:
    """As Python prints a list, or a choice a line."""
    if not cell.startswith(("[", "{")):
        return cell.splitlines() if "\n" in cell else cell
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(cell)
    return cell


def _lettered_columns(row: Row) -> list[Any]:
    names = (_LETTERED.fullmatch(squash(name)) for name in (*row.header, *row.values))
    columns = {squash(name): name for name in row.values}
    cells = {found[1]: row.values.get(columns.get(found[0], "")) for found in names if found}
    choices = [cells[letter] for letter in takewhile(cells.__contains__, ascii_lowercase)]
    while choices and choices[-1] in (None, ""):
        choices.pop()
    if not choices:
        raise GigachadError(
            "the row has no choices: give it a `choices` list or the columns A, B and so on, or"
            ' name them with columns = { choices = "NAME" }'
        )
    return choices
