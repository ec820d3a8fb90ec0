"""A task's key, as the answer that an organ should have written."""

import json
from typing import Any

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.tools.history.judging import Judge


class NoTarget(Exception):
    """Its text is the cause, worded to follow a count."""


def target_of(organ: Organ, task: Task, suite: str, judge: Judge) -> str:
    """A key need not be an answer: it may be a pattern, or name only some of the fields."""
    if task.expected is None:
        raise NoTarget("no `expected` answer to learn")
    text = _written(organ, task.expected)
    if not (checked := judge(organ.name, text, task, "stop", None)):
        raise NoTarget(f"the key fails the organ's check ({checked.code})")
    if not judge(organ.name, text, task, "stop", suite):
        raise NoTarget("the key is no answer that its own scorer accepts")
    return text


def _written(organ: Organ, key: Any) -> str:
    if organ.answer != "json" and isinstance(key, list) and key and not isinstance(key[0], dict):
        key = key[0]  # Any one of them is right.
    if isinstance(key, dict) and isinstance(organ.schema, dict):
        # Constrained decoding writes the fields in the schema's order.
        key = {name: key[name] for name in organ.schema.get("properties", ()) if name in key} | key
    return key if isinstance(key, str) else json.dumps(key, ensure_ascii=False)
