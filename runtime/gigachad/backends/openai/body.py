"""The body of a chat completion request, in the form that one server takes."""

import json
import re
from typing import Any

from gigachad.backends.openai.grammar_limits import within_limits
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.model import Options
from gigachad.core.request import Message, Request
from gigachad.parsing.tool_calls import Tool, as_tool

Body = dict[str, Any]
# Samplers that a server may have been started with, each at the value that turns it off.
_OFF: Body = {
    "top_p": 1,
    "top_k": -1,  # SGLang and older vLLM refuse 0.
    "repetition_penalty": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "min_p": 0,
    "typical_p": 1,
    "top_n_sigma": -1,
    "dry_multiplier": 0,
    "xtc_probability": 0,
    "dynatemp_range": 0,
    "mirostat": 0,
}
# No server promises to repeat a sample; the others only respell `repetition_penalty`.
_SPARE = ("seed", "repeat_penalty", "repeat_last_n")
_OMITTABLE = ("temperature", "top_p", "top_k", "repetition_penalty", "chat_template_kwargs", "seed")
_RESERVED = {
    *("model", "messages", "stream", "n", "response_format", "tools", "tool_choice", "stop"),
    *("max_tokens", "max_completion_tokens", "temperature", "top_p", "top_k", "seed"),
    *("repetition_penalty", "repeat_penalty"),
}


class Dialect:
    """Servers differ in the fields that they take, and only their refusals tell which."""

    def __init__(self, name: str, options: Options) -> None:
        self._name, self._omit = name, options.omit
        self._extra: Body = json.loads(options.request)
        self.refused: frozenset[str] = frozenset()
        """Fields that the server has refused, and has then answered without."""
        for field in sorted(self._extra.keys() & _RESERVED):
            raise GigachadError(f"a model's `request` may not hold `{field}`, which organs decide")
        if not isinstance(self._extra.get("chat_template_kwargs", {}), dict):
            raise GigachadError("`chat_template_kwargs` in a model's `request` must be a table")
        for field in sorted(set(self._omit) - set(_OMITTABLE)):
            raise GigachadError(unknown("field to `omit`", field, _OMITTABLE))

    def write(self, request: Request, refused: frozenset[str]) -> Body:
        body = {"model": self._name, **_fields(request), **self._extra}
        if options := self._extra.get("chat_template_kwargs", {}) | request.template_options:
            body["chat_template_kwargs"] = options
        if "max_tokens" in refused:
            body["max_completion_tokens"] = body.pop("max_tokens")
        dropped = {field for field in refused & body.keys() if self._is_spare(field, body)}
        if "repetition_penalty" in self._omit:
            dropped |= {"repeat_penalty", "repeat_last_n"}
        return {field: body[field] for field in body if field not in {*dropped, *self._omit}}

    def _is_spare(self, field: str, body: Body) -> bool:
        """Whether the request asks for the same without it."""
        is_off = field in _OFF and body[field] == _OFF[field]
        return field not in self._extra and (is_off or field in _SPARE)

    def negotiable(self, body: Body, complaint: str) -> set[str]:
        """The fields that a refusal names, and that can be done without or respelt."""
        named = _named(complaint, *body, "max_completion_tokens")
        fields = {field for field in named & body.keys() if self._is_spare(field, body)}
        if "max_tokens" in body and {"max_tokens", "max_completion_tokens"} <= named:
            fields.add("max_tokens")
        return fields


def advice(body: Body, complaint: str) -> str:
    """A setting that the user chose is never dropped unasked."""
    if fields := sorted(_named(complaint, *_OMITTABLE) & body.keys()):
        return f"to send none, put omit = {json.dumps(fields)} in this model's [models] table"
    return ""


def _named(complaint: str, *fields: str) -> set[str]:
    """As they were sent, or in camel case."""
    words = set(re.findall(r"\w+", complaint.replace("_", "").lower()))
    return {field for field in fields if field.replace("_", "").lower() in words}


def _fields(request: Request) -> Body:
    """Stop strings are not sent, because a server would fire them inside a reasoning block."""
    decoding = request.decoding
    body: Body = {
        "messages": _with_call_ids(request.messages),
        "stream": False,
        "max_tokens": decoding.max_tokens,
        # llama-server keeps 32 bits, and takes all ones to mean a random seed.
        "seed": request.seed % (2**31 - 1),
        **_OFF,
        "temperature": decoding.temperature,
        "top_p": decoding.top_p,
        "top_k": decoding.top_k or _OFF["top_k"],
        "repetition_penalty": decoding.repetition_penalty,
        "repeat_penalty": decoding.repetition_penalty,
    }
    if decoding.repetition_penalty != 1:
        # The whole context, as in the other backends. Newer llama-servers refuse -1 for that.
        body["repeat_last_n"] = 2**17
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
        if request.schema is not None:
            body["tool_choice"] = "required"
    elif request.schema is not None:
        described = {"name": "answer", "schema": within_limits(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


def _tool(tool: Tool) -> Tool:
    tool = as_tool(tool)
    if not isinstance(function := tool["function"], dict) or "parameters" not in function:
        return tool
    return tool | {"function": function | {"parameters": within_limits(function["parameters"])}}


def _with_call_ids(messages: list[Message]) -> list[Message]:
    """Servers want arguments as text, and an id that ties each result to its call."""
    turns: list[Message] = []
    waiting: list[object] = []
    for place, turn in enumerate(messages):
        if written := turn.get("tool_calls"):
            listed = written if isinstance(written, list) else [written]
            # Mistral's ids have exactly nine characters.
            calls = [_call(call, f"{place:06}{number:03}") for number, call in enumerate(listed)]
            waiting = [call["id"] for call in calls]
            turn = turn | {"tool_calls": calls}
        elif turn.get("role") == "tool" and waiting:
            answered = turn.get("tool_call_id") or waiting[0]
            waiting = [name for name in waiting if name != answered]
            turn = turn | {"tool_call_id": answered}
        turns.append(turn)
    return turns


def _call(written: object, name: str) -> Body:
    """What is no call is sent as it is, for the server to refuse."""
    call = written if isinstance(written, dict) else {"function": written}
    if isinstance(function := call.get("function", call), dict):
        arguments = function.get("arguments", function.get("parameters", {}))
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        function = {"name": function.get("name"), "arguments": arguments}
    others = call if "function" in call else {}
    return others | {"id": call.get("id") or name, "type": "function", "function": function}
