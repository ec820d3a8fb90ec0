"""Asking a backend only what it has not answered in an earlier run."""

from collections.abc import Iterator, Sequence
from threading import Event

import msgspec
from msgspec.structs import replace

from gigachad.backends.protocol import Backend, respond
from gigachad.core.request import Completion, Request


class StoredAnswers:
    def __init__(self) -> None:
        self.reused = self.storable = 0

    def respond(
        self, backend: Backend, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        if not (scope := backend.exact_identity()):
            yield from respond(backend, requests, cancel)
            return
        from gigachad.backends.store import key_of, store

        keys = [key_of(scope, _asked(request)) for request in requests]
        known = store().recall(keys)
        self.storable += len(requests)
        for index, key in enumerate(keys):
            if key in known:
                self.reused += 1
                completion = msgspec.msgpack.decode(known[key], type=Completion)
                yield index, replace(completion, reused=True)
        new = [index for index, key in enumerate(keys) if key not in known]
        for place, completion in respond(backend, [requests[index] for index in new], cancel):
            if not (completion.error or cancel.is_set()):
                store().keep({keys[new[place]]: msgspec.msgpack.encode(completion)})
            yield new[place], completion


def _asked(request: Request) -> bytes:
    """The organ's name never reaches the model, nor does the seed of a greedy request."""
    seed = request.seed if request.decoding.temperature else 0
    return replace(request, organ="", task="", seed=seed).key.encode()
