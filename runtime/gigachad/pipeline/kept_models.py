"""Models that stay loaded between the calls of `gigachad.run`."""

import atexit
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import declares, open_backend
from gigachad.core.model import Model
from gigachad.pipeline.model_files import files_stamp
from gigachad.pipeline.models import Models

_idle: dict[Model, list[tuple[Backend, str | None]]] = defaultdict(list)
"""Each with the stamp that its files had when it was opened."""


@contextmanager
def kept(models: Models) -> Iterator[None]:
    """A backend is lent to one call at a time. One that holds no weights is made afresh."""
    lent: dict[Model, tuple[Backend, str | None]] = {}

    def lend(model: Model) -> Backend:
        stamp = files_stamp(model)
        with suppress(IndexError):
            while (idle := _idle[model].pop())[1] != stamp:
                idle[0].close()
            return lent.setdefault(model, idle)[0]
        return lent.setdefault(model, (open_backend(model), stamp))[0]

    models.open = lend
    failed = True
    try:
        yield
        failed = False
    finally:
        for model, (backend, stamp) in lent.items():
            if failed or declares(model.spec, "remote") or declares(model.spec, "stand_in"):
                backend.close()
            else:
                _idle[model].append((backend, stamp))


@atexit.register
def unload() -> None:
    """Free the models that `gigachad.run` has loaded, so that the next call reads them afresh."""
    while _idle:
        for backend, _ in _idle.popitem()[1]:
            backend.close()
