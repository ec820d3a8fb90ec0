"""A conversation with tools, in each of the forms that a chat template may take."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from gigachad.core.errors import BackendError, Refusal
from gigachad.core.request import Message
from gigachad.parsing.tool_calls import Tool, ToolCall, as_text, as_tool, calls_in

_TOOLS = """You can call these tools.

{}

To use a tool, reply with its call, with the values filled in."""


class Conversation(NamedTuple):
    turns: list[Message]
    tools: list[Tool]

    @property
    def uses_tools(self) -> bool:
        return bool(self.tools) or any(map(is_tool_turn, self.turns))


def is_tool_turn(turn: Message) -> bool:
    return turn.get("role") == "tool" or bool(turn.get("tool_calls"))


def read_conversation(messages: list[Message], tools: list[Tool]) -> Conversation:
    """From OpenAI's form to that of templates: text for content, and objects for arguments."""
    tools = [as_tool(tool) for tool in tools]
    for function in (tool["function"] for tool in tools):
        if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
            raise BackendError("a tool has no `name`")
        parameters = function.get("parameters") or {}
        if not (
            isinstance(parameters, dict) and isinstance(parameters.get("properties", {}), dict)
        ):
            raise BackendError(f"the `parameters` of {function['name']} are not a JSON Schema")
    if not messages:
        raise BackendError("there are no messages")
    return Conversation([_turn(message) for message in messages], tools)


def _turn(message: Message) -> Message:
    # Templates ask whether a key is there, and would print a None.
    turn = {key: value for key, value in message.items() if value is not None}
    if not isinstance(turn.get("role"), str):
        raise BackendError("a message has no `role`")
    if turn["role"] == "developer":
        turn["role"] = "system"
    if not isinstance(turn.setdefault("content", ""), str):
        raise BackendError(f"the content of a message from the {turn['role']} is not text")
    if written := turn.pop("tool_calls", None):
        try:
            calls = calls_in(written)
        except Refusal as error:
            raise BackendError(f"an earlier tool call cannot be read: {error}") from None
        listed = written if isinstance(written, list) else [written]
        turn["tool_calls"] = [
            ({"id": item["id"]} if item.get("id") else {})
            | {"type": "function", "function": call._asdict()}
            for item, call in zip(listed, calls, strict=True)
        ]
    return turn


def forms(chat: Conversation) -> Iterator[Conversation]:
    """First as it is, then with ever more of it written as plain text."""
    yield chat
    if chat.uses_tools:
        yield _with_short_ids(chat)
        chat = _calls_as_text(_results_in_order(chat))
        if chat.tools:  # A template that shows the tools knows their role.
            yield chat
        yield (chat := _results_as_text(chat))
        yield (chat := _tools_as_text(chat))
    yield _without_system(chat)


def marked(chat: Conversation, mark: Callable[[], str]) -> Conversation:
    """With a mark in each tool, call and result, and in the text that they may have become."""

    def named(item: dict[str, Any]) -> dict[str, Any]:
        return item | {"function": item["function"] | {"name": mark()}}

    def turn_of(turn: Message) -> Message:
        if "tool_calls" in turn:
            return turn | {"tool_calls": [named(call) for call in turn["tool_calls"]]}
        if turn["role"] == "tool" or "<tool_" in turn["content"]:
            return turn | {"content": turn["content"] + mark()}
        return turn

    return Conversation([turn_of(turn) for turn in chat.turns], [named(t) for t in chat.tools])


def _with_short_ids(chat: Conversation) -> Conversation:
    """Mistral's templates want ids, of exactly nine characters."""
    turns: list[Message] = []
    waiting: list[str] = []
    for turn in _results_in_order(chat).turns:
        if calls := turn.get("tool_calls"):
            waiting = [f"{len(turns):06}{number:03}" for number in range(len(calls))]
            calls = [call | {"id": name} for call, name in zip(calls, waiting, strict=True)]
            turn = turn | {"tool_calls": calls}
        elif turn["role"] == "tool" and waiting:
            turn = turn | {"tool_call_id": waiting.pop(0)}
        turns.append(turn)
    return chat._replace(turns=turns)


def _results_in_order(chat: Conversation) -> Conversation:
    """Once the ids are gone, only their order says which call each result answers."""
    turns: list[Message] = []
    for are_results, run in groupby(chat.turns, lambda turn: turn["role"] == "tool"):
        calls = turns[-1].get("tool_calls", []) if turns and are_results else []
        places = {str(call.get("id")): place for place, call in enumerate(calls)}
        turns += sorted(run, key=lambda turn: places.get(str(turn.get("tool_call_id")), 0))
    return chat._replace(turns=turns)


def _calls_as_text(chat: Conversation) -> Conversation:
    turns = [dict(turn) for turn in chat.turns]
    for turn in turns:
        if calls := turn.pop("tool_calls", None):
            text = as_text(ToolCall(**call["function"]) for call in calls)
            turn["content"] = "\n".join(filter(None, [turn["content"], text]))
    return chat._replace(turns=turns)


def _results_as_text(chat: Conversation) -> Conversation:
    """They share a turn with the user's words beside them, since many templates must alternate."""
    turns: list[Message] = []
    for _, run in groupby(chat.turns, lambda turn: turn["role"] in ("tool", "user")):
        together = list(run)
        if any(turn["role"] == "tool" for turn in together):
            form = {"tool": "<tool_response>\n{}\n</tool_response>", "user": "{}"}
            text = "\n".join(form[turn["role"]].format(turn["content"]) for turn in together)
            together = [{"role": "user", "content": text}]
        turns += together
    return chat._replace(turns=turns)


def _tools_as_text(chat: Conversation) -> Conversation:
    if not chat.tools:
        return chat
    listed = (_describe(tool["function"]) for tool in chat.tools)
    text, turns = _TOOLS.format("\n\n".join(listed)), chat.turns
    if turns[0]["role"] == "system":
        text, turns = f"{turns[0]['content']}\n\n{text}".lstrip(), turns[1:]
    return Conversation([{"role": "system", "content": text}, *turns], [])


def _describe(function: dict[str, Any]) -> str:
    """Not as one JSON object, which a small model copies in place of a call."""
    name, parameters = function["name"], function.get("parameters") or {}
    example = as_text([ToolCall(name, dict.fromkeys(parameters.get("properties") or (), "..."))])
    heading = ": ".join(filter(None, [name, str(function.get("description") or "")]))
    return f"{heading}\nArguments: {json.dumps(parameters, ensure_ascii=False)}\nCall: {example}"


def _without_system(chat: Conversation) -> Conversation:
    """For templates that refuse a system turn."""
    if [turn["role"] for turn in chat.turns[:2]] != ["system", "user"]:
        return chat
    system, user, *rest = chat.turns
    opening = user | {"content": f"{system['content']}\n\n{user['content']}"}
    return chat._replace(turns=[opening, *rest])
