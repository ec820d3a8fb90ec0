"""Tool calls as text. Traces, replays and scorers all see them so, whichever backend made them."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from gigachad.core.errors import Refusal
from gigachad.core.tools import Tool as Tool
from gigachad.core.tools import as_tool as as_tool
from gigachad.core.tools import call_schema as call_schema
from gigachad.parsing.strict import parse_json
from gigachad.parsing.think import drop_think

_OPENING = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")
_CLOSING = "</tool_call>"
_LESS_THAN = "\\u003c"
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


def as_text(calls: Iterable[ToolCall]) -> str:
    bodies = (json.dumps(call._asdict(), ensure_ascii=False) for call in calls)
    return "\n".join(f"<tool_call>{body.replace('<', _LESS_THAN)}{_CLOSING}" for body in bodies)


def read_tool_calls(output: str) -> tuple[str, list[ToolCall]]:
    """The prose and the calls. A call is marked, or is the whole answer as JSON.

    A marked call that cannot be read is refused, and never guessed at.
    """
    prose, *marked = _OPENING.split(drop_think(output))
    if marked:
        bodies, _, rests = zip(*(part.partition(_CLOSING) for part in marked), strict=True)
        calls = [call for body in bodies for call in calls_in(parse_json(body.strip()))]
        return "".join([prose, *rests]).strip(), calls
    bare = prose.strip()
    try:
        return "", calls_in(parse_json(found[1] if (found := _FENCED.fullmatch(bare)) else bare))
    except Refusal:
        return bare, []


def calls_in(value: Any) -> list[ToolCall]:
    """From one call or a list, as models, OpenAI's API and task files write them."""
    if not value:
        raise Refusal("there is no tool call", "bad_tool_call")
    return [_call(item) for item in (value if isinstance(value, list) else [value])]


def _call(item: Any) -> ToolCall:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if isinstance(item, dict) and isinstance(item.get("name"), str):
        arguments = item.get("arguments", item.get("parameters"))
        if isinstance(arguments, str):
            arguments = parse_json(arguments.strip() or "{}")
        if isinstance(arguments, dict):
            return ToolCall(item["name"], arguments)
    raise Refusal("a tool call needs a `name` and an object of `arguments`", "bad_tool_call")
