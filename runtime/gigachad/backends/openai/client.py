"""Asking a server one thing: retries, waiting, and telling a bad request from a dead server."""

import asyncio
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx
from msgspec.structs import replace

from gigachad.backends.openai import wire
from gigachad.backends.openai.endpoint import KEY, TIMEOUT, Endpoint
from gigachad.core.errors import BackendError
from gigachad.core.request import Completion, Request

PAUSES = (0.25, 0.5, 1.0)
"""Seconds before each retry, unless the server asks for more."""
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 3
_LARGEST_REPLY = 16 * 2**20
_FAILURES_WHEN_DEAD = 5


class _Transient(Exception):
    def __init__(self, cause: str, *, wait: float = 0, busy: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.busy = wait, busy


class _Unreachable(_Transient):
    pass


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._answered_at = 0.0
        self._failures = 0
        """Requests that failed in a row with no answer to any other while they waited."""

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
        started = time.monotonic()
        try:
            return await self._with_retries(http, request)
        except wire.NoAnswer as fault:
            return Completion.failed(self._describe(fault))
        except _Transient as fault:
            unanswered = self._answered_at < started
            self._failures += unanswered
            if self._failures >= _FAILURES_WHEN_DEAD or isinstance(fault, _Unreachable):
                raise BackendError(self._describe(fault)) from None
            return Completion.failed(self._describe(fault))

    def _describe(self, fault: Exception | str) -> str:
        return f"{self._endpoint.url}: {self._endpoint.quote(str(fault))}"

    async def _with_retries(self, http: httpx.AsyncClient, request: Request) -> Completion:
        pauses = list(PAUSES)
        last_try = time.monotonic()
        while True:
            this_try = time.monotonic()
            try:
                return await self._unless_silent(http, request)
            except TimeoutError:
                raise _Transient(
                    f"timed out: no answer for {self._endpoint.timeout:g} s; {TIMEOUT} allows more"
                ) from None
            except _Transient as fault:
                if not pauses or fault.wait > _LONGEST_PAUSE:
                    raise
                # Waiting for a turn on a server that is answering others uses up no retry.
                queueing = fault.busy and self._answered_at > last_try
                await asyncio.sleep(max(fault.wait, pauses[0] if queueing else pauses.pop(0)))
            last_try = this_try

    async def _unless_silent(self, http: httpx.AsyncClient, request: Request) -> Completion:
        """Any answer restarts the clock, so a queue on a server with few slots is no timeout."""
        sent = time.monotonic()
        exchange = asyncio.create_task(self._exchange(http, request))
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

    async def _exchange(self, http: httpx.AsyncClient, request: Request) -> Completion:
        sent = time.monotonic()
        response, body = await self._post(http, wire.request_body(self._endpoint.name, request))
        self._check_status(response, body)
        self._answered_at, self._failures = time.monotonic(), 0
        completion = wire.read_completion(body, request.decoding)
        text = self._endpoint.redact(completion.text)
        return replace(completion, text=text, latency_ms=(self._answered_at - sent) * 1000)

    async def _post(self, http: httpx.AsyncClient, content: bytes) -> tuple[httpx.Response, bytes]:
        url, body = f"{self._endpoint.url}/chat/completions", bytearray()
        try:
            async with http.stream("POST", url, content=content) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise wire.NoAnswer(f"the reply is over {_LARGEST_REPLY >> 20} MiB")
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = str(error) or "timed out"
            raise _Unreachable(f"cannot connect ({cause}); is the server running?") from None
        except httpx.HTTPError as error:
            raise _Transient(f"the reply broke off: {type(error).__name__} {error}") from None
        return response, bytes(body)

    def _check_status(self, response: httpx.Response, body: bytes) -> None:
        if response.is_success:
            return
        status = response.status_code
        if status in (401, 403):  # Such a reply often quotes a part of the key.
            raise BackendError(f"{self._endpoint.url}: HTTP {status}: access denied; check {KEY}")
        if response.is_redirect:
            cause = f"HTTP {status}: redirects are not followed; give the server's own URL"
            raise BackendError(self._describe(cause))
        cause = f"HTTP {status}: {wire.error_text(body)}"
        if status == 404:
            raise BackendError(self._describe(cause))
        # Older builds of llama-server report overflow as their own fault.
        if status in (408, 429) or (status >= 500 and b"exceed_context_size" not in body):
            wait = _retry_after(response.headers.get("Retry-After", ""))
            asked = f"; it asks for a wait of {wait:.0f} s" if wait else ""
            raise _Transient(cause + asked, wait=wait, busy=status == 429)
        raise wire.NoAnswer(cause)


def _retry_after(header: str) -> float:
    """Seconds to wait, from a number or a date."""
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    return 0
