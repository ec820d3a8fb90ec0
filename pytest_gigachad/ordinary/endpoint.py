"""The model as an OpenAI-compatible server, on loopback, for as long as the run lasts."""

import json
import re
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from threading import Thread
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from gigachad.core.errors import BackendError, GigachadError

Json = dict[str, Any]
_MAX_BODY, _MAX_CHOICES = 32 << 20, 128
_SETTINGS = ("temperature", "top_p", "top_k", "repetition_penalty", "stop", "tools")
_UNSUPPORTED = ("logprobs", "logit_bias", "frequency_penalty", "presence_penalty", "functions")


class Endpoint:
    def __init__(self, batch: Callable[..., list[Any]]) -> None:
        self._batch, self.token = batch, f"sk-{secrets.token_urlsafe(24)}"
        # Bound here, so that a client may connect before the server's thread has started.
        listener = socket.create_server(("127.0.0.1", 0))
        self.base_url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        routes = [
            Route("/v1/chat/completions", self._chat, methods=["POST"]),
            Route("/v1/models", self._models),
            Route("/{path:path}", self._other, methods=["GET", "POST"]),
        ]
        config = uvicorn.Config(
            Starlette(routes=routes), log_config=None, access_log=False, lifespan="off", ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(2)

    def _refusal(self, request: Request) -> Response | None:
        given = request.headers.get("authorization", "").encode()
        if secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return None
        return _error(401, "give llm.api_key as the API key")

    async def _models(self, request: Request) -> Response:
        model = {"id": "gigachad", "object": "model", "created": 0, "owned_by": "gigachad"}
        return self._refusal(request) or _json({"object": "list", "data": [model]})

    async def _other(self, request: Request) -> Response:
        cause = f"only chat completions are served here, not {request.url.path}"
        return self._refusal(request) or _error(404, cause)

    async def _chat(self, request: Request) -> Response:
        if refusal := self._refusal(request):
            return refusal
        sent = bytearray()
        async for part in request.stream():
            sent += part
            if len(sent) > _MAX_BODY:
                return _error(413, f"the request is over {_MAX_BODY >> 20} MiB")
        try:
            body = json.loads(sent)
            options, count = _options(body), body.get("n") or 1
            if not 1 <= count <= _MAX_CHOICES:
                raise GigachadError(f"`n` must be from 1 to {_MAX_CHOICES}")
            replies = await run_in_threadpool(self._batch, [body["messages"]] * count, **options)
        except BackendError as error:
            return _error(500, str(error))
        except GigachadError as error:
            return _error(400, str(error))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return _error(400, f"not a chat completion request: {type(error).__name__}: {error}")
        head = {
            "id": f"chatcmpl-{secrets.token_hex(8)}",
            "created": int(time.time()),
            "model": body.get("model", "gigachad"),
        }
        if body.get("stream"):
            counts = bool((body.get("stream_options") or {}).get("include_usage"))
            return StreamingResponse(_events(head, replies, counts), media_type="text/event-stream")
        choices = [
            {"index": index, "message": _message(reply), "finish_reason": reply.finish_reason}
            for index, reply in enumerate(replies)
        ]
        return _json(
            head | {"object": "chat.completion", "choices": choices, "usage": _usage(replies)}
        )


def _options(body: Json) -> Json:
    """A setting that would change the answer and cannot be kept is refused, not ignored."""
    for name in filter(body.get, _UNSUPPORTED):
        raise GigachadError(f"`{name}` is not supported")
    options = {name: body.get(name) for name in _SETTINGS}
    options["max_tokens"] = body.get("max_completion_tokens") or body.get("max_tokens")
    options["template_options"] = body.get("chat_template_kwargs")
    choice, form = body.get("tool_choice") or "auto", body.get("response_format") or {}
    options["tool_choice"] = choice if isinstance(choice, str) else choice["function"]["name"]
    if form.get("type") in ("json_schema", "json_object"):
        options["schema"] = form.get("json_schema", {}).get("schema", {"type": "object"})
    return options


def _message(reply: Any) -> Json:
    message: Json = reply.message
    return message | {"content": None} if reply.tool_calls and not reply.text else message


def _usage(replies: list[Any]) -> Json:
    read = replies[0].completion.prompt_tokens or 0
    written = sum(reply.completion.completion_tokens or 0 for reply in replies)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _events(head: Json, replies: list[Any], counts: bool) -> Iterator[str]:
    """The answers are whole already, since they are batched. They are sent a word at a time."""
    chunks: list[Json] = []
    for index, reply in enumerate(replies):
        calls = enumerate(reply.message.get("tool_calls", ()))
        deltas: list[Json] = [
            {"role": "assistant", "content": ""},
            *({"content": word} for word in re.findall(r"\S+\s*|\s+", reply.text)),
            *({"tool_calls": [call | {"index": place}]} for place, call in calls),
        ]
        endings = [*((delta, None) for delta in deltas), ({}, reply.finish_reason)]
        chunks += (
            {"choices": [{"index": index, "delta": delta, "finish_reason": reason}]}
            for delta, reason in endings
        )
    chunks += [{"choices": [], "usage": _usage(replies)}] if counts else []
    kind = {"object": "chat.completion.chunk"}
    yield "".join(f"data: {json.dumps(head | kind | chunk)}\n\n" for chunk in chunks)
    yield "data: [DONE]\n\n"


def _json(body: Json, status: int = 200) -> Response:
    """In ASCII, since a model may write a lone surrogate. A retry would only repeat an error."""
    return Response(json.dumps(body), status, {"x-should-retry": "false"}, "application/json")


def _error(status: int, message: str) -> Response:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return _json({"error": {"message": message, "type": kind, "param": None, "code": None}}, status)
