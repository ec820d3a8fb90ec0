"""The ways in which the audit spoils a text or a JSON value."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gigachad.checks.words import FUNCTION_WORDS, Text
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded

Path = tuple[str | int, ...]
Damaged = Iterator[tuple[str, Any]]
"""Kinds of change, each with the answer as text or as a JSON value."""
DROP = object()
MAX_LEAVES = 12
STUBS = ("To be determined", "<fill this in>", "Lorem ipsum dolor sit amet.")
_DIGITS = re.compile(r"(?<![\w.])\d+")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def filler(text: str, task: Task) -> Iterator[tuple[str, str]]:
    """What a model writes in place of a sentence."""
    yield from (("stub", stub) for stub in STUBS)
    yield "echo", task.input
    yield "loop", looped(" ".join(text.split()[:5]))


def other_examples(organ: Organ, task: Task) -> list[Any]:
    """The examples' answers, unless this task is an example's own."""
    return [decoded(e.output) for e in organ.examples if e.input != task.input]


def looped(text: str) -> str:
    return " ".join([text] * 6)


def keywords(task: Task) -> str:
    """The task's own words, with no grammar, in an order that means nothing."""
    words = sorted(set(Text(task.input).words) - FUNCTION_WORDS, key=lambda word: word[::-1])
    return " ".join(words[:12])


def is_given(number: str, task: Task) -> bool:
    """Whether the task fixes this number, so that another in its place is certainly wrong."""
    return number in _DIGITS.findall(f"{task.input} {as_text(task.expected)}")


def changed_numbers(text: str, task: Task) -> Iterator[str]:
    for match in list(_DIGITS.finditer(text))[:4]:
        if is_given(match[0], task):
            yield f"{text[: match.start()]}{match[0]}37{text[match.end() :]}"


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each scalar with its path."""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(member, (*path, key))
    else:
        yield path, value


def replace_at(value: Any, path: Path, new: Any) -> Any:
    """A copy with one member replaced, or removed where `new` is DROP."""
    copy = value.copy()
    if len(path) > 1:
        copy[path[0]] = replace_at(value[path[0]], path[1:], new)
    elif new is DROP:
        del copy[path[0]]
    else:
        copy[path[0]] = new
    return copy


def fill_strings(value: Any, text: str) -> Any:
    for path, leaf in list(walk(value)):
        if isinstance(leaf, str):
            value = replace_at(value, path, text)
    return value
