"""A row's list of messages, as OpenAI's API or ShareGPT writes it."""

import json
from typing import Any, NamedTuple

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.request import Message

_ROLES = {
    name: role
    for role, names in {
        "system": "system developer",
        "user": "user human prompter",
        "assistant": "assistant gpt chatgpt model bot ai function_call",
        "tool": "tool function function_response observation",
    }.items()
    for name in names.split()
}


class Exchange(NamedTuple):
    """A conversation, parted at the user's last turn."""

    earlier: list[Message]
    input: str
    later: list[Message]
    """Tool calls and their results, which the model has yet to answer."""
    reply: Any
    """A last turn of the assistant's: its calls if it has any, or else its text. Or None."""


def are_messages(value: object) -> bool:
    """Records of staff also have a `role`, so the first must be a speaker's."""
    if not (isinstance(value, list) and value and all(isinstance(one, dict) for one in value)):
        return False
    says = any(value[0].get(key) is not None for key in ("content", "value", "tool_calls"))
    return says and _speaker(value[0]) in _ROLES


def exchange_of(written: list[dict[str, Any]]) -> Exchange:
    turns, reply = read_messages(written), None
    if turns[-1]["role"] == "assistant":
        last = turns.pop()
        functions = [call["function"] for call in last.get("tool_calls", ())]
        calls = [one | {"arguments": json.loads(one["arguments"])} for one in functions]
        reply = calls or last["content"].strip() or None
    asked = [number for number, turn in enumerate(turns) if turn["role"] == "user"]
    if not asked:
        raise GigachadError("no message is the user's")
    return Exchange(turns[: asked[-1]], turns[asked[-1]]["content"], turns[asked[-1] + 1 :], reply)


def read_messages(written: list[dict[str, Any]]) -> list[Message]:
    """In OpenAI's form. Results that name no call answer the open calls in order."""
    turns: list[Message] = []
    unanswered: dict[str, None] = {}
    for number, message in enumerate(written, 1):
        try:
            turn = _turn(message, number)
        except (ValueError, RecursionError) as error:
            raise GigachadError(f"message {number}: {error}") from None
        if "tool_calls" in turn:
            unanswered = dict.fromkeys(call["id"] for call in turn["tool_calls"])
        if turn["role"] == "tool" and (
            call := message.get("tool_call_id") or next(iter(unanswered), None)
        ):
            turn["tool_call_id"] = str(call)
            unanswered.pop(str(call), None)
        turns.append(turn)
    return turns


def _speaker(message: dict[str, Any]) -> str:
    return str(message.get("role") or message.get("from")).strip().lower()


def _turn(message: dict[str, Any], number: int) -> Message:
    if (speaker := _speaker(message)) not in _ROLES:
        raise ValueError(unknown("role", speaker, set(_ROLES.values())))
    said = message.get("value") if message.get("content") is None else message["content"]
    calls = message.get("tool_calls") or message.get("function_call")
    if speaker == "function_call":
        said, calls = "", said
    if said is None and not calls and _ROLES[speaker] != "assistant":
        raise ValueError("it has no `content`")
    turn: Message = {"role": _ROLES[speaker], "content": _text(said, _ROLES[speaker])}
    if isinstance(message.get("name"), str):
        turn["name"] = message["name"]
    if calls:
        calls = _decoded(calls)
        listed = calls if isinstance(calls, list) else [calls]
        turn["tool_calls"] = [_call(one, f"call_{number}_{n}") for n, one in enumerate(listed)]
    return turn


def _text(said: Any, role: str) -> str:
    if said is None or isinstance(said, str):
        return said or ""
    if isinstance(said, list) and said and all(isinstance(p, dict) and "type" in p for p in said):
        if all(isinstance(part.get("text"), str) for part in said):
            return "".join(part["text"] for part in said)
        if role != "tool":
            raise ValueError("a part of its content is not text")
    return json.dumps(said, ensure_ascii=False)


def _decoded(value: Any) -> Any:
    try:
        return json.loads(value.strip() or "{}") if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"a tool call is not valid JSON: {error}") from None


def _call(written: Any, default_id: str) -> dict[str, Any]:
    function = (written.get("function") or written) if isinstance(written, dict) else None
    if isinstance(function, dict) and isinstance(function.get("name"), str):
        arguments = _decoded(function.get("arguments") or function.get("parameters") or {})
        if isinstance(arguments, dict):
            text = json.dumps(arguments, ensure_ascii=False)
            call = {"name": function["name"], "arguments": text}
            return {
                "id": str(written.get("id") or default_id),
                "type": "function",
                "function": call,
            }
    raise ValueError("a tool call needs a `name` and an object of `arguments`")
