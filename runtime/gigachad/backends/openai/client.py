"""Asking a server one thing: retries, waiting, and telling a bad request from a dead server."""

import asyncio
import json
import time
from collections import Counter

import httpx
from msgspec.structs import replace

from gigachad.backends.openai import faults
from gigachad.backends.openai.body import Body, Dialect, advice
from gigachad.backends.openai.endpoint import TIMEOUT, Endpoint
from gigachad.backends.openai.reply import NoAnswer, parse_reply, read_completion
from gigachad.core.errors import BackendError
from gigachad.core.request import Completion, Request

PAUSES = (0.25, 0.5, 1.0)
"""Seconds before each retry, unless the server asks for more."""
BUSY_PAUSES = (*PAUSES, 2.0, 4.0, 8.0, 16.0, 30.0)
"""Together they outlast a limit that is counted by the minute."""
_LONGEST_PAUSE = 60
_POLL_SECONDS = 0.02
_CONNECT_SECONDS = 3
_LARGEST_REPLY = 16 * 2**20
_FAILURES_WHEN_DEAD = 5


class Client:
    def __init__(self, endpoint: Endpoint, dialect: Dialect) -> None:
        self._endpoint, self._dialect = endpoint, dialect
        self.answers_as: str | None = None
        self._answered_at = 0.0
        self._failures = 0
        """Requests that failed in a row with no answer to any other while they waited."""
        self._in_flight, self._width = 0, endpoint.concurrency

    def connect(self) -> httpx.AsyncClient:
        endpoint = self._endpoint
        return httpx.AsyncClient(
            headers=endpoint.headers,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=endpoint.concurrency),
            follow_redirects=False,
            # A proxy could not reach this machine's own server, and would see the key.
            trust_env=not endpoint.is_local,
        )

    async def ask(self, http: httpx.AsyncClient, request: Request) -> Completion:
        """Raises `BackendError` where no other request can fare better."""
        started, describe = time.monotonic(), self._endpoint.describe
        try:
            return await self._in_its_dialect(http, request)
        except faults.Looped:
            return Completion("", "length", latency_ms=(time.monotonic() - started) * 1000)
        except NoAnswer as fault:
            return Completion.failed(describe(fault))
        except faults.Denied as fault:
            raise BackendError(f"{describe(fault)}; {self._endpoint.key_status}") from None
        except faults.Hopeless as fault:
            raise BackendError(describe(fault)) from None
        except faults.Transient as fault:
            self._failures += self._answered_at < started
            is_absent = isinstance(fault, faults.Unreachable | faults.Loading)
            if is_absent or self._failures >= _FAILURES_WHEN_DEAD:
                raise BackendError(describe(fault)) from None
            return Completion.failed(describe(fault))

    async def _in_its_dialect(self, http: httpx.AsyncClient, request: Request) -> Completion:
        """A refusal may name fields that are not its cause, so only an answer teaches anything."""
        dialect, refused = self._dialect, frozenset[str]()
        while True:
            refused |= dialect.refused
            body = dialect.write(request, refused)
            try:
                completion = await self._with_retries(http, request, body)
            except faults.Rejected as fault:
                if not (fields := dialect.negotiable(body, str(fault))):
                    causes = filter(None, [str(fault), advice(body, str(fault))])
                    raise NoAnswer("; ".join(causes)) from None
                refused |= fields
            else:
                dialect.refused |= refused
                return completion

    async def _with_retries(
        self, http: httpx.AsyncClient, request: Request, body: Body
    ) -> Completion:
        retries: Counter[type] = Counter()
        last_try, waited, timeout = time.monotonic(), 0.0, self._endpoint.timeout
        while True:
            this_try = time.monotonic()
            try:
                return await self._when_there_is_room(http, request, body)
            except TimeoutError:
                raise faults.Transient(
                    f"timed out: no answer for {timeout:g} s; {TIMEOUT} allows more"
                ) from None
            except faults.Transient as fault:
                # Waiting for a turn on a server that is answering others uses up no retry.
                if isinstance(fault, faults.Busy) and self._answered_at > last_try:
                    retries[faults.Busy], waited = 0, 0.0
                pause = _pause(fault, retries[type(fault)])
                if pause is None or fault.wait > _LONGEST_PAUSE:
                    raise
                if waited >= timeout:
                    raise type(fault)(f"{fault}; {TIMEOUT} allows a longer wait") from None
                retries[type(fault)] += 1
                waited += (pause := max(pause, fault.wait))
                await asyncio.sleep(pause)
            last_try = this_try

    async def _when_there_is_room(
        self, http: httpx.AsyncClient, request: Request, body: Body
    ) -> Completion:
        """Where slots share one context, fewer and fewer requests are sent at once."""
        while True:
            while self._in_flight >= self._width:
                await asyncio.sleep(_POLL_SECONDS)
            width = self._width
            self._in_flight += 1
            try:
                return await self._unless_silent(http, request, body)
            except faults.Crowded:
                if width == 1:
                    raise
                self._width = min(self._width, width // 2)
            finally:
                self._in_flight -= 1

    async def _unless_silent(
        self, http: httpx.AsyncClient, request: Request, body: Body
    ) -> Completion:
        """Any answer restarts the clock, so a queue on a server with few slots is no timeout."""
        sent = time.monotonic()
        exchange = asyncio.create_task(self._exchange(http, request, body))
        try:
            while not exchange.done():
                left = max(sent, self._answered_at) + self._endpoint.timeout - time.monotonic()
                if left <= 0:
                    raise TimeoutError
                await asyncio.wait([exchange], timeout=left)
            return exchange.result()
        finally:
            exchange.cancel()
            await asyncio.gather(exchange, return_exceptions=True)

    async def _exchange(self, http: httpx.AsyncClient, request: Request, body: Body) -> Completion:
        sent = time.monotonic()
        response, content = await self._post(http, json.dumps(body).encode())
        faults.raise_for_status(response, content)
        self._answered_at, self._failures = time.monotonic(), 0
        reply = parse_reply(content)
        if reply.model:
            self._note_model(self._endpoint.publishable(reply.model))
        completion = read_completion(reply, request)
        text = self._endpoint.redact(completion.text)
        return replace(completion, text=text, latency_ms=(self._answered_at - sent) * 1000)

    def _note_model(self, name: str) -> None:
        if self.answers_as not in (None, name):
            raise faults.Hopeless(
                f"it answered as {self.answers_as} and then as {name}; a run measures one model"
            )
        self.answers_as = name

    async def _post(self, http: httpx.AsyncClient, content: bytes) -> tuple[httpx.Response, bytes]:
        url, body = f"{self._endpoint.url}/chat/completions", bytearray()
        try:
            async with http.stream("POST", url, content=content) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise NoAnswer(f"the reply is over {_LARGEST_REPLY >> 20} MiB")
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = str(error) or "timed out"
            raise faults.Unreachable(f"cannot connect ({cause}); is the server running?") from None
        except httpx.HTTPError as error:
            cause = f"the reply broke off: {type(error).__name__} {error}"
            raise faults.Transient(cause) from None
        return response, bytes(body)


def _pause(fault: faults.Transient, retries: int) -> float | None:
    """None once the retries are used up."""
    if isinstance(fault, faults.Loading):
        return PAUSES[min(retries, len(PAUSES) - 1)]
    pauses = BUSY_PAUSES if isinstance(fault, faults.Busy) else PAUSES
    return pauses[retries] if retries < len(pauses) else None
