"""Workers that have run out of tests, kept for the further runs that a noisy model needs."""

from threading import Condition

from execnet import Channel

from gigachad.core.trace import CaseKey
from pytest_gigachad.xdist import wire


class IdleWorkers:
    def __init__(self) -> None:
        self._changed = Condition()
        self._busy: set[str] = set()
        self._idle: dict[str, Channel] = {}
        self._dismissed = False

    def add(self, worker: str) -> None:
        with self._changed:
            self._busy.add(worker)

    def rest(self, worker: str, channel: Channel | None) -> None:
        """With no channel, the worker has gone."""
        with self._changed:
            self._busy.discard(worker)
            self._idle.pop(worker, None)
            if channel and self._dismissed:
                wire.send(channel, None)
            elif channel:
                self._idle[worker] = channel
            self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._dismissed or not self._busy)

    def run(self, keys: list[CaseKey]) -> None:
        """Deal the tests out, and wait until they are done."""
        with self._changed:
            idle, self._idle = self._idle, {}
            self._busy |= idle.keys()
            for place, channel in enumerate(idle.values()):
                wire.send(channel, keys[place :: len(idle)])
        self.wait()

    def dismiss(self) -> None:
        with self._changed:
            self._dismissed = True
            while self._idle:
                wire.send(self._idle.popitem()[1], None)
            self._changed.notify_all()
