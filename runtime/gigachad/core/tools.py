"""The tools that a model may call."""

from collections.abc import Iterable
from typing import Any

Tool = dict[str, Any]
"""In OpenAI's form: `{"type": "function", "function": {"name": ..., "parameters": ...}}`."""


def is_tool(value: object) -> bool:
    function = value.get("function", value) if isinstance(value, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        return False
    return isinstance(function.get("parameters") or {}, dict)


def are_calls(value: object) -> bool:
    """Whether a key has the shape of one call or of several."""
    items = value if isinstance(value, list) and value else [value]
    calls = (item.get("function", item) if isinstance(item, dict) else None for item in items)
    return all(
        isinstance(call, dict) and "name" in call and ("arguments" in call or "parameters" in call)
        for call in calls
    )


def as_tool(tool: Tool) -> Tool:
    """A bare function is wrapped as OpenAI's API has it."""
    return tool if "function" in tool else {"type": "function", "function": tool}


def call_schema(tools: Iterable[Tool]) -> dict[str, Any]:
    """What decoding must follow to give exactly one call of one of these."""
    choices = []
    definitions: dict[str, Any] = {}
    for function in (as_tool(tool)["function"] for tool in tools):
        parameters = dict(function.get("parameters") or {"type": "object", "properties": {}})
        definitions |= parameters.pop("$defs", {})  # A `$ref` is resolved from the root.
        if "properties" in parameters:
            parameters.setdefault("additionalProperties", False)
        choices.append(
            {
                "type": "object",
                "properties": {"name": {"const": function["name"]}, "arguments": parameters},
                "required": ["name", "arguments"],
                "additionalProperties": False,
            }
        )
    return {"anyOf": choices} | ({"$defs": definitions} if definitions else {})
