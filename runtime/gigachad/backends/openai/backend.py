"""Many requests in flight at once, on an event loop with a thread of its own."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Thread

from gigachad.backends.openai.body import Dialect
from gigachad.backends.openai.endpoint import Endpoint
from gigachad.backends.protocol import UNVERIFIED, Backend
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.core.request import Completion, Request

_POLL_SECONDS = 0.05
Arrivals = SimpleQueue[tuple[int, Completion] | BackendError]


def option_parts(model: Model) -> dict[str, str]:
    """Hashed, since a field may hold a secret or an address."""
    extra, omitted = json.loads(model.options.request), sorted(set(model.options.omit))
    return {"request": digest([extra, omitted])} if extra or omitted else {}


class OpenAIBackend(Backend):
    remote = True
    options = ("key_variable", "request", "omit")

    def __init__(self, model: Model, endpoint: Endpoint | None = None) -> None:
        from gigachad.backends.openai.client import Client  # Parsing a spec needs no httpx.

        super().__init__(model)
        self._endpoint = endpoint or Endpoint.of(model)
        self._client = Client(self._endpoint, Dialect(self._endpoint.name, model.options))
        self._given_up: str | None = None

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool | None, str]:
        endpoint = Endpoint.of(model)
        Dialect(endpoint.name, model.options)
        return None, f"needs its server running (not contacted); {endpoint.key_status}"

    @property
    def answers_as(self) -> str | None:
        """The model that the server's replies name. A reply that names another is refused."""
        return self._client.answers_as

    @answers_as.setter
    def answers_as(self, name: str | None) -> None:
        self._client.answers_as = name

    def fingerprint(self) -> dict[str, str]:
        return {"weights": UNVERIFIED, "name": self._endpoint.name} | option_parts(self.model)

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        if not requests or cancel.is_set():
            return
        if self._given_up:
            raise BackendError(self._given_up)
        arrivals: Arrivals = SimpleQueue()
        hang_up = Event()
        thread = Thread(target=self._run, args=(requests, arrivals, hang_up), daemon=True)
        thread.start()
        try:
            remaining = len(requests)
            while remaining and not cancel.is_set():
                try:
                    arrival = arrivals.get(timeout=_POLL_SECONDS)
                except Empty:
                    continue
                if isinstance(arrival, BackendError):
                    self._given_up = str(arrival)
                    raise arrival
                remaining -= 1
                yield arrival
        finally:
            hang_up.set()
            thread.join(1)  # Only a name lookup, which cannot be interrupted, takes longer.

    def _run(self, requests: Sequence[Request], arrivals: Arrivals, hang_up: Event) -> None:
        try:
            asyncio.run(self._ask_all(requests, arrivals, hang_up))
        except BackendError as error:
            arrivals.put(BackendError(str(error)))
        except Exception as error:
            arrivals.put(BackendError(self._endpoint.describe(f"{type(error).__name__}: {error}")))

    async def _ask_all(
        self, requests: Sequence[Request], arrivals: Arrivals, hang_up: Event
    ) -> None:
        waiting = enumerate(requests)

        async def work() -> None:
            for index, request in waiting:
                arrivals.put((index, await self._client.ask(http, request)))

        async with self._client.connect() as http:
            count = min(self._endpoint.concurrency, len(requests))
            workers = {asyncio.create_task(work()) for _ in range(count)}
            try:
                running = workers
                while running and not hang_up.is_set():
                    ended, running = await asyncio.wait(running, timeout=_POLL_SECONDS)
                    for worker in ended:
                        worker.result()
            finally:
                # Closing its connection is what tells a server to stop generating.
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(*workers, return_exceptions=True)
