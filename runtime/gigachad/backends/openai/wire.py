"""The bodies of a chat completion request and of its reply."""

import json
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from gigachad.backends.stops import find_stop
from gigachad.core.request import Completion, Decoding, Request

# Samplers that a server may have been started with, each at the value that turns it off.
_OFF = {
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
Count = Annotated[int, Meta(ge=0, lt=2**31)] | None


class NoAnswer(Exception):
    """A reply that holds nothing that the model can be judged on."""


class _Message(Struct):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: Count = None
    completion_tokens: Count = None


class _Timings(Struct):
    predicted_n: Count = None


class _Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None
    timings: _Timings | None = None


def request_body(name: str, request: Request) -> bytes:
    """Stop strings are not sent, because a server would fire them inside a reasoning block."""
    decoding = request.decoding
    body: dict[str, Any] = {
        "model": name,
        "messages": request.messages,
        "stream": False,
        "max_tokens": decoding.max_tokens,
        # llama-server keeps 32 bits, and takes all ones to mean a random seed.
        "seed": request.seed % (2**31 - 1),
        "temperature": decoding.temperature,
        "top_p": decoding.top_p,
        "top_k": decoding.top_k,
        "repetition_penalty": decoding.repetition_penalty,
        "repeat_penalty": decoding.repetition_penalty,
        **_OFF,
    }
    if decoding.repetition_penalty != 1:
        # The whole context, as in the other backends. Newer llama-servers refuse -1 for that.
        body["repeat_last_n"] = 2**17
    if request.schema is not None:
        described = {"name": "answer", "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return json.dumps(body).encode()


def read_completion(body: bytes, decoding: Decoding) -> Completion:
    reply = _parse(body)
    choice, usage = reply.choices[0], reply.usage or _Usage()
    if choice.message.refusal:
        raise NoAnswer(f"the request was refused: {choice.message.refusal}")
    if choice.finish_reason not in ("stop", "length", None):
        raise NoAnswer(f"the answer was ended by {choice.finish_reason}")
    used_all = (usage.completion_tokens or 0) >= decoding.max_tokens
    cut_short = choice.finish_reason == "length" if choice.finish_reason else used_all
    text = _whole_text(choice.message, cut_short)
    if (stop := find_stop(text, decoding.stop)) is not None:
        text, cut_short = text[:stop], False
    # llama-server also says `length` when its context fills up. Its own count tells which.
    produced = reply.timings.predicted_n if reply.timings else None
    if cut_short and produced is not None and produced < decoding.max_tokens:
        raise NoAnswer(
            f"the server's context or token limit ran out after {produced} of the"
            f" {decoding.max_tokens} tokens allowed; raise it, or lower max_tokens"
        )
    finish_reason: Any = "length" if cut_short else "stop"
    return Completion(text, finish_reason, usage.prompt_tokens, usage.completion_tokens)


def _parse(body: bytes) -> _Reply:
    try:
        return msgspec.convert(json.loads(body), _Reply)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise NoAnswer(f"malformed reply ({error}): {error_text(body)}") from None


def _whole_text(message: _Message, cut_short: bool) -> str:
    """Put back the reasoning that a server has split off, so that the trace keeps it."""
    if reasoning := message.reasoning_content or message.reasoning:
        if cut_short and not message.content:
            return f"<think>{reasoning}"
        return f"<think>{reasoning}</think>{message.content or ''}"
    if message.content is None and not cut_short:
        raise NoAnswer("malformed reply: the message has no content")
    return message.content or ""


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
