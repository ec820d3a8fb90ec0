"""The `cache_matcher` route: the answer is a listed candidate's id, or none."""

import re
from typing import Any

from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.choices import one_of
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
def verify_cache_match(output: str, task: Task) -> Verdict:
    return one_of(output, {NO_MATCH, *candidate_ids(task)}, "a listed id or none")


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
