"""From a model spec, such as `cpu:REPO`, to its backend."""

from importlib import import_module

from gigachad.backends.protocol import Backend
from gigachad.core.model import Model


def open_backend(model: Model) -> Backend:
    """Each backend's module is imported only when used, and has a `create(model)`."""
    backend: Backend = import_module(f"gigachad.backends.{model.kind}").create(model)
    return backend
