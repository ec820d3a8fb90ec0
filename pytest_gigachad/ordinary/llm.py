"""What the `llm` fixture gives: the profile's model, as a function."""

import asyncio
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import msgspec

from gigachad.core.errors import BackendError, GigachadError, Refusal, unknown
from gigachad.core.organ import Organ
from gigachad.core.request import Completion, Decoding, Message, Request
from gigachad.core.turns import read_messages
from gigachad.parsing.think import drop_think
from gigachad.parsing.tool_calls import Tool, ToolCall, as_tool, call_schema, read_tool_calls

if TYPE_CHECKING:
    from pytest_gigachad.ordinary.endpoint import Endpoint

Messages = str | Sequence[Any]
Asking = Callable[[list[Request]], list[Completion]]
_SETTINGS = (*Decoding.__struct_fields__, "enable_thinking", "template_options")
_MAX_TOKENS, _MOST_AWAITED = 512, 64


class Reply(str):
    """The answer's text, without reasoning or tool calls, so it also serves wherever text does."""

    completion: Completion
    tool_calls: list[ToolCall]

    @classmethod
    def of(cls, completion: Completion, *, may_call: bool) -> Self:
        text, calls = "", list[ToolCall]()
        try:
            text = drop_think(completion.text)
            text, calls = read_tool_calls(text) if may_call else (text, [])
        except Refusal:  # Unfinished reasoning is no answer, and a broken call stays text.
            pass
        reply = cls(text)
        reply.completion, reply.tool_calls = completion, calls
        return reply

    @property
    def text(self) -> str:
        return str.__str__(self)

    @property
    def finish_reason(self) -> str:
        reason = self.completion.finish_reason
        return "tool_calls" if self.tool_calls and reason == "stop" else reason

    @property
    def message(self) -> Message:
        """The assistant's turn in OpenAI's form, to continue the conversation with."""
        calls = [
            {
                "id": f"call_{place}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for place, call in enumerate(self.tool_calls)
        ]
        return {"role": "assistant", "content": self.text} | (
            {"tool_calls": calls} if calls else {}
        )


class Llm:
    def __init__(self, ask: Asking) -> None:
        self._ask = ask
        # asyncio's own pool has about a thread a core, which would cap the batch.
        self._threads = ThreadPoolExecutor(_MOST_AWAITED)

    def __call__(self, messages: Messages, **options: Any) -> Reply:
        """`messages` is one user's turn, or a conversation.

        Options: `system`; `schema`, a JSON Schema or Pydantic model; `tools`; `tool_choice`, which
        is `auto`, `none`, `required` or a tool's name; and an organ's decoding settings.
        """
        return self.batch([messages], **options)[0]

    async def acall(self, messages: Messages, **options: Any) -> Reply:
        """Calls that are awaited together reach the model together."""
        return await asyncio.wrap_future(self._threads.submit(self, messages, **options))

    def batch(self, conversations: Iterable[Messages], **options: Any) -> list[Reply]:
        requests = [_request(messages, **options) for messages in conversations]
        completions = self._ask(requests) if requests else []
        for completion in completions:
            if completion.error:
                raise BackendError(completion.error)
        pairs = zip(requests, completions, strict=True)
        return [Reply.of(completion, may_call=bool(request.tools)) for request, completion in pairs]

    @cached_property
    def _endpoint(self) -> "Endpoint":
        from pytest_gigachad.ordinary.endpoint import Endpoint

        return Endpoint(self.batch)

    @property
    def base_url(self) -> str:
        """The same model as an OpenAI-compatible server, which starts on first use."""
        return self._endpoint.base_url

    @property
    def api_key(self) -> str:
        return self._endpoint.token

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if "_endpoint" in vars(self):
            self._endpoint.close()


def _request(
    messages: Messages,
    *,
    system: str | None = None,
    schema: Any = None,
    tools: Iterable[Tool] | None = None,
    tool_choice: str = "auto",
    **settings: Any,
) -> Request:
    for name in settings.keys() - set(_SETTINGS):
        raise GigachadError(f"llm: {unknown('option', name, _SETTINGS)}")
    given = {name: value for name, value in settings.items() if value is not None}
    if isinstance(given.get("stop"), str):
        given["stop"] = [given["stop"]]
    try:
        organ = msgspec.convert({"prompt": "", "max_tokens": _MAX_TOKENS} | given, Organ)
    except msgspec.ValidationError as error:
        raise GigachadError(f"llm: {error}") from None
    turns = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    turns = _turns([*([{"role": "system", "content": system}] if system else []), *turns])
    if not turns:
        raise GigachadError("llm: there are no messages")
    offered = [] if tool_choice == "none" else list(map(as_tool, tools or ()))
    schema = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema
    if tool_choice not in ("auto", "none"):
        allowed = [t for t in offered if tool_choice in ("required", t["function"].get("name"))]
        if not allowed:
            raise GigachadError(f"llm: tool_choice is {tool_choice!r}, but there is no such tool")
        schema = call_schema(allowed)
    elif schema is not None and offered:
        raise GigachadError("llm: give a schema or tools, since an answer cannot follow both")
    asked = next((turn["content"] for turn in reversed(turns) if turn["role"] == "user"), "")
    return Request(
        organ="llm",
        task=asked,
        messages=turns,
        schema=schema,
        decoding=organ.decoding,
        tools=offered,
        template_options=organ.chat_options,
    )


def _turns(messages: Iterable[Any]) -> list[Message]:
    """From dicts, earlier replies, or a client library's own objects."""
    written = []
    for message in messages:
        if isinstance(message, Reply):
            message = message.message
        elif hasattr(message, "model_dump"):
            message = message.model_dump(exclude_none=True)
        if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
            raise GigachadError("llm: each message is a dict with a `role` and its `content`")
        written.append(dict(message))
    try:  # By way of JSON, which leaves plain text where a reply was given as content.
        return read_messages(json.loads(json.dumps(written, default=_dumped)))
    except (GigachadError, TypeError) as error:
        raise GigachadError(f"llm: {error}") from None


def _dumped(value: Any) -> Any:
    if not hasattr(value, "model_dump"):
        raise TypeError(f"a message holds text or JSON data, not {type(value).__name__}")
    return value.model_dump(mode="json", exclude_none=True)
