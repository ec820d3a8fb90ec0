"""Models that stay loaded between the calls of `gigachad.run`."""

import atexit
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import declares, open_backend
from gigachad.core.model import Model
from gigachad.pipeline.models import Models

_idle: dict[Model, list[Backend]] = defaultdict(list)


@contextmanager
def kept(models: Models) -> Iterator[None]:
    """A backend is lent to one call at a time. One that holds no weights is made afresh."""
    lent: dict[Model, Backend] = {}

    def lend(model: Model) -> Backend:
        with suppress(IndexError):
            return lent.setdefault(model, _idle[model].pop())
        return lent.setdefault(model, open_backend(model))

    models.open = lend
    failed = True
    try:
        yield
        failed = False
    finally:
        for model, backend in lent.items():
            if failed or declares(model.spec, "remote") or declares(model.spec, "stand_in"):
                backend.close()
            else:
                _idle[model].append(backend)


@atexit.register
def unload() -> None:
    """Free the models that `gigachad.run` has loaded, so that the next call reads them afresh."""
    while _idle:
        for backend in _idle.popitem()[1]:
            backend.close()
