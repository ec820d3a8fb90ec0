"""Gathering the calls of many threads and workers into batches for one loaded model."""

import time
from threading import Condition

from gigachad.pipeline.scheduler import Ask, Scheduler, Steps

_LONGEST_WAIT = 0.5


class Switchboard:
    """Whichever caller finds the model idle runs the batch for everyone who is waiting."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._changed = Condition()
        self._waiting: dict[int, list[Ask]] = {}
        self._running: dict[int, list[Ask]] | None = None
        self._callers, self._patience = 1, 0.0

    def complete(self, asks: list[Ask]) -> None:
        """Returns when each has received its completion, or the run has been stopped."""
        with self._changed:
            self._waiting[id(asks)] = asks
            self._changed.notify_all()
            while self._running is not None and id(asks) in self._waiting | self._running:
                self._changed.wait()
            if id(asks) not in self._waiting:
                return
            self._running = {}
        started = time.monotonic()
        try:
            with self._changed:
                # Callers that take turns would never share a batch, so wait a little for them.
                self._changed.wait_for(lambda: len(self._waiting) >= self._callers, self._patience)
                self._running, self._waiting = self._waiting, {}
            started = time.monotonic()
            for _ in self._scheduler.run(map(_steps, self._running.values()), lambda _: None):
                pass
        finally:
            with self._changed:
                self._waiting.pop(id(asks), None)
                self._callers = len(self._running) + len(self._waiting)
                self._patience = min((time.monotonic() - started) / 4, _LONGEST_WAIT)
                self._running = None
                self._changed.notify_all()


def _steps(asks: list[Ask]) -> Steps:
    yield asks
