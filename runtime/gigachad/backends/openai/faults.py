"""What an error status means: whose fault it is, and whether asking again can help."""

import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx

from gigachad.backends.openai.reply import NoAnswer, error_text


class Transient(Exception):
    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait
        """The seconds that the server asked for."""


class Unreachable(Transient):
    pass


class Busy(Transient):
    pass


class Loading(Transient):
    pass


class Crowded(NoAnswer):
    """The requests in flight have together filled a context that they share."""


class Rejected(NoAnswer):
    """The server does not take the request as it is written."""


class Looped(Exception):
    """The server broke off an answer that was repeating itself."""


class Hopeless(Exception):
    """No other request can fare better."""


class Denied(Hopeless):
    pass


def raise_for_status(response: httpx.Response, body: bytes) -> None:
    if response.is_success:
        return
    status = response.status_code
    cause = f"HTTP {status}: {error_text(body)}"

    def says(pattern: bytes) -> bool:
        return bool(re.search(pattern, body, re.IGNORECASE))

    if status == 403 and says(rb"moderation|flagged|guardrail|content.policy"):  # OpenRouter
        raise NoAnswer(cause)
    if status in (401, 403):  # Such a reply often quotes a part of the key.
        raise Denied(f"HTTP {status}: access denied")
    if response.is_redirect:
        raise Hopeless(f"HTTP {status}: redirects are not followed; give the server's own URL")
    if status == 404 or (status == 429 and says(rb"insufficient_quota")):
        raise Hopeless(cause)
    if status in (400, 422):
        raise Rejected(cause)
    # Older builds of llama-server report overflow as their own fault.
    if (status < 500 and status not in (408, 429)) or says(rb"exceed_context_size"):
        raise NoAnswer(cause)
    if says(rb"context size has been exceeded|too big compared to KV size"):  # llama-server
        raise Crowded(cause)
    if says(rb"token repeat limit reached"):  # Ollama
        raise Looped
    wait = _retry_after(response.headers.get("Retry-After", ""))
    cause += f"; it asks for a wait of {wait:.0f} s" if wait else ""
    if status == 503 and says(rb"\bloading\b"):
        raise Loading(cause, wait)
    raise (Busy if status in (429, 503, 529) else Transient)(cause, wait)


def _retry_after(header: str) -> float:
    """Seconds to wait, from a number or a date."""
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    return 0
