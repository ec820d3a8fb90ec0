"""The routes whose answer is one name from a list: `cache_matcher` and `router`."""

import re
from collections.abc import Callable, Collection
from typing import Any

from gigachad.config import load_config
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import UNSUPPORTED, Task
from gigachad.core.verdict import PASS, Verdict
from gigachad.routes.shared.embedded import embedded_json

NO_MATCH = "none"
_LISTED = re.compile(
    r"(?:^|(?<=[;|,:.?]) | (?=\[))[ \t]{0,8}(?:[-*•] )?(?:id[=: ] ?)?"
    r"(?:[\[(]([\w./#-]{1,80})[\])]|([\w./#-]{1,80}?)(?::|\)|\t| [-=|] |(?<=\d)\. ))",
    re.MULTILINE,
)
_HEADING = re.compile(
    r"query|question|request|input|prompt|candidates?|cached?|entries|options|answers?|id|https?",
    re.IGNORECASE,
)
_GROUP = re.compile("candidates|cache|entries|options", re.IGNORECASE)


@declare(version=1)
def verify_cache_match(output: str, task: Task, organ: Organ) -> Verdict:
    return _verify(output, task, "a listed id or none", lambda: {NO_MATCH, *candidate_ids(task)})


@declare(version=1)
def verify_route_name(output: str, task: Task, organ: Organ) -> Verdict:
    return _verify(
        output, task, "a route's name", lambda: {UNSUPPORTED, *load_config(organ.root).routes}
    )


def _verify(output: str, task: Task, what: str, known: Callable[[], Collection[str]]) -> Verdict:
    answer = output.strip()
    if answer not in known():
        return Verdict(False, "unknown_choice", f"{brief(answer)} is not {what}")
    return PASS


def candidate_ids(task: Task) -> list[str]:
    """From a JSON object or array, or from lines such as `c1: text`, `[c1] text` and `1. text`."""
    if ids := _ids_in_json(embedded_json(task.input)):
        return ids
    lines = task.input.splitlines()
    # With one candidate a line, what looks like an id in the middle of a line is text.
    found = [match for line in lines if (match := _LISTED.match(line))]
    return _names(found) or _names(list(_LISTED.finditer(task.input)))


def _names(matches: list[re.Match[str]]) -> list[str]:
    names = (match[1] or match[2] for match in matches)
    return [name for name in names if not _HEADING.fullmatch(name)]


def _ids_in_json(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item["id"]) for item in value if isinstance(item, dict) and "id" in item]
    if not isinstance(value, dict):
        return []
    for key, group in value.items():
        if (isinstance(group, list) or _GROUP.match(key)) and (ids := _ids_in_json(group)):
            return ids
    return [key for key in value if not _HEADING.fullmatch(key)]
