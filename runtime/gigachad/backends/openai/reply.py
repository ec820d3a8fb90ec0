"""Reading the reply to a chat completion request."""

import json
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from gigachad.backends.stops import find_stop
from gigachad.core.errors import Refusal
from gigachad.core.request import Completion, Request
from gigachad.parsing.strict import parse_json
from gigachad.parsing.tool_calls import ToolCall, as_text, calls_in, read_tool_calls

_ENDED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn", "tool_calls", "function_call")
_CUT_SHORT = ("length", "max_tokens")
Count = Annotated[int, Meta(ge=0, lt=2**31)] | None


class NoAnswer(Exception):
    """A reply that holds nothing that the model can be judged on."""


class _Part(Struct):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_Part]" = ""
    refusal: str = ""


class _Function(Struct):
    name: str
    arguments: Any = ""


class _Call(Struct):
    function: _Function


class _Message(Struct):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | UnsetType | None = UNSET


class _Usage(Struct):
    prompt_tokens: Count = None
    completion_tokens: Count = None


class _Timings(Struct):
    predicted_n: Count = None


class Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None
    timings: _Timings | None = None


def parse_reply(body: bytes) -> Reply:
    try:
        return msgspec.convert(json.loads(body), Reply)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise NoAnswer(f"malformed reply ({error}): {error_text(body)}") from None


def read_completion(reply: Reply, request: Request) -> Completion:
    choice, usage, decoding = reply.choices[0], reply.usage or _Usage(), request.decoding
    if usage == _Usage(0, 0):  # No prompt is empty: the server did not count.
        usage = _Usage()
    cut_short = _is_cut_short(choice, usage, decoding.max_tokens)
    text = _whole_text(choice.message, request, cut_short)
    stop = find_stop(text, decoding.stop)
    text = text[:stop]
    if calls := choice.message.tool_calls:
        text = "\n".join(filter(None, [text.rstrip(), as_text(map(_tool_call, calls))]))
    elif stop is not None:
        cut_short = False
    elif request.tools and request.schema is not None and not (cut_short or _calls_a_tool(text)):
        raise NoAnswer(
            "a tool call was required, and the server ignored that; it or the model's chat"
            " template may not support tools"
        )
    # llama-server also says `length` when its context fills up. Its own count tells which.
    produced = reply.timings.predicted_n if reply.timings else None
    if cut_short and produced is not None and produced < decoding.max_tokens:
        raise NoAnswer(
            f"the server's context or token limit ran out after {produced} of the"
            f" {decoding.max_tokens} tokens allowed; raise it, or lower max_tokens"
        )
    finish_reason: Any = "length" if cut_short else "stop"
    return Completion(text, finish_reason, usage.prompt_tokens, usage.completion_tokens)


def _is_cut_short(choice: _Choice, usage: _Usage, limit: int) -> bool:
    reason, count = choice.finish_reason, usage.completion_tokens or 0
    if reason is UNSET:
        return count >= limit
    if not reason:  # Ollama breaks off a loop so, and then counts no tokens.
        return not 0 < count < limit
    if reason.lower() not in (*_ENDED, *_CUT_SHORT):
        raise NoAnswer(f"the answer was ended by {reason}")
    return reason.lower() in _CUT_SHORT


def _whole_text(message: _Message, request: Request, cut_short: bool) -> str:
    """Put back the reasoning that a server has split off, so that the trace keeps it."""
    parts = _as_parts(message.content or "")
    if refusal := message.refusal or "".join(part.refusal for part in parts):
        raise NoAnswer(f"the request was refused: {refusal}")
    content = "".join(part.text for part in parts if part.type in ("text", "output_text"))
    thoughts = "".join(thought.text for part in parts for thought in _as_parts(part.thinking))
    reasoning = message.reasoning_content or message.reasoning or thoughts
    has_answer = bool(content.strip() or message.tool_calls)
    if not reasoning:
        if message.content is None and not (cut_short or has_answer):
            raise NoAnswer("malformed reply: the message has no content")
        return content
    if cut_short and not has_answer:
        return f"<think>{reasoning}"
    if request.schema is not None and not has_answer:
        with suppress(Refusal):  # LM Studio holds the reasoning to the schema, and ends there.
            parse_json(reasoning.strip())
            return reasoning
    return f"<think>{reasoning}</think>{content}"


def _as_parts(content: str | list[_Part]) -> list[_Part]:
    return [_Part(text=content)] if isinstance(content, str) else content


def _tool_call(call: _Call) -> ToolCall:
    """Arguments that cannot be read are the model's fault, and are kept for a check to refuse."""
    name, arguments = call.function.name, call.function.arguments
    try:
        return calls_in({"name": name, "arguments": "" if arguments is None else arguments})[0]
    except Refusal:
        return ToolCall(name, arguments)


def _calls_a_tool(text: str) -> bool:
    """Or tries to. A server that cannot read a call leaves it in the text."""
    try:
        return bool(read_tool_calls(text)[1])
    except Refusal:
        return True


def error_text(body: bytes) -> str:
    """The message in an error reply, however the server wraps it."""
    text = body.decode(errors="replace")
    try:
        said = json.loads(text)
    except (ValueError, RecursionError):
        return text
    for wrapper in ("error", "detail", "message"):
        if isinstance(said, dict):
            said = said.get(wrapper, said)
    return said if isinstance(said, str) else text
