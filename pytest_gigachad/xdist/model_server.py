"""A worker on another machine, lending that machine's copy of a model to the controller."""

from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any

import msgspec
from execnet import Channel

from gigachad.backends.protocol import Backend, respond
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model
from gigachad.core.request import Request
from pytest_gigachad.xdist import wire


class ModelServer:
    def __init__(self, channel: Channel, root: Path) -> None:
        self._channel, self._root = channel, root
        self._backends: dict[Model, Backend] = {}
        self._cancel = Event()
        self._calls: SimpleQueue[str | None] = SimpleQueue()
        channel.setcallback(self._receive, endmarker=None)

    def _receive(self, text: str | None) -> None:
        if text is None:
            self._cancel.set()
        self._calls.put(text)

    def serve(self) -> None:
        """Answer calls until the controller closes the channel."""
        for text in iter(self._calls.get, None):
            try:
                self._answer(*wire.read(text))
            except Exception as error:
                wire.send(self._channel, "error", f"on {wire.this_machine()}: {error}")
        for backend in self._backends.values():
            backend.close()

    def _answer(self, call: str, spec: dict[str, Any], *requests: object) -> None:
        model = msgspec.convert(spec | {"root": str(self._root)}, Model)
        if model not in self._backends:
            self._backends[model] = open_backend(model)
        backend = self._backends[model]
        if call == "traits":
            wire.send(self._channel, "end", backend.repeatable, backend.batch_invariant)
        elif call == "fingerprint":
            wire.send(self._channel, "end", backend.fingerprint())
        else:
            for done in respond(backend, msgspec.convert(requests, list[Request]), self._cancel):
                wire.send(self._channel, "completion", *done)
            wire.send(self._channel, "end")
