"""One model, served by every machine that has an xdist worker."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

import msgspec
from execnet import Channel

from gigachad.backends.protocol import INSTRUCTION_SET, Backend, respond
from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.request import Completion, Request
from pytest_gigachad.xdist import wire

_POLL_SECONDS = 0.1


class _Gone(BackendError):
    def __init__(self) -> None:
        super().__init__("a worker that was serving the model has gone")


class Link:
    """The controller's end of a worker's `ModelServer`."""

    def __init__(self, channel: Channel, cancel: Event) -> None:
        self._channel, self._cancel = channel, cancel

    def call(self, *message: object) -> Iterator[list[Any]]:
        """Yield each reply, the closing one included."""
        wire.send(self._channel, *message)
        while not self._cancel.is_set():
            try:
                kind, *reply = wire.read(self._channel.receive(_POLL_SECONDS))
            except self._channel.TimeoutError:
                continue
            except (EOFError, self._channel.RemoteError):
                break
            if kind == "error":
                raise BackendError(reply[0])
            yield reply
            if kind == "end":
                return
        raise _Gone

    def close(self) -> None:
        with suppress(OSError):
            self._channel.close()


class _Relay(Backend):
    """It passes on requests of either kind. The backend at the far end may refuse them."""

    has_likelihoods = True

    def weigh(self, requests: Sequence[Request], cancel: Event) -> Iterator[tuple[int, Completion]]:
        return self.generate(requests, cancel)


class _Remote(_Relay):
    def __init__(self, model: Model, link: Link) -> None:
        self._model, self._link = model, link
        [[self.repeatable, self.batch_invariant]] = link.call("traits", model)

    def fingerprint(self) -> dict[str, str]:
        [[parts]] = self._link.call("fingerprint", self._model)
        return dict(parts)

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        for reply in self._link.call("generate", self._model, *requests):
            if reply:
                yield reply[0], msgspec.convert(reply[1], Completion)


class SpreadBackend(_Relay):
    def __init__(self, model: Model, links: list[Link], *, here: bool) -> None:
        self._spec = model.spec
        self._members: list[Backend] = []
        for link in links:
            with suppress(_Gone):  # Its crash makes the run red; the others finish the work.
                self._members.append(_Remote(model, link))
        self._members += [open_backend(model)] if here else []
        if not self._members:
            raise _Gone
        self.repeatable = all(member.repeatable for member in self._members)
        self.batch_invariant = all(member.batch_invariant for member in self._members)
        self._parts: dict[str, str] | None = None

    def fingerprint(self) -> dict[str, str]:
        if self._parts is None:
            found = []
            for member in self._members:
                with suppress(_Gone):
                    found.append(member.fingerprint())
            if not found:
                raise _Gone
            first, *others = found
            differing = {name for other in others for name, _ in other.items() ^ first.items()}
            if INSTRUCTION_SET in differing:
                self.repeatable, first = False, first | {INSTRUCTION_SET: "mixed"}
            if names := ", ".join(sorted(differing - {INSTRUCTION_SET, "revision"})):
                raise BackendError(f"{self._spec} differs between machines, in: {names}")
            self._parts = first
        return self._parts

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        """Deal the requests out. Those of a machine that fails are dealt again to the others."""
        pending = dict(enumerate(requests))
        events: SimpleQueue[tuple[int, Completion] | Exception | None] = SimpleQueue()

        def work(member: Backend, share: list[int]) -> None:
            try:
                for place, completion in respond(member, [requests[i] for i in share], cancel):
                    events.put((share[place], completion))
            except Exception as error:
                self._members.remove(member)
                events.put(error)
            else:
                events.put(None)

        while pending and not cancel.is_set():
            members, indices = self._members[: len(pending)], list(pending)
            for number, member in enumerate(members):
                share = indices[number :: len(members)]
                Thread(target=work, args=[member, share], daemon=True).start()
            working = len(members)
            failure: Exception | None = None
            while working:
                if isinstance(event := events.get(), tuple):
                    del pending[event[0]]
                    yield event
                else:
                    working, failure = working - 1, event or failure
            if not failure or cancel.is_set():
                return
            if not self._members:
                raise failure
            progress.show(f"{failure}; other machines take its requests", always=True)

    def close(self) -> None:
        for member in self._members:
            member.close()
