"""From a model spec, such as `cpu:REPO`, to its backend and what that declares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from gigachad.backends.protocol import Backend
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.extensions import installed, load_extension
from gigachad.core.model import Model
from gigachad.core.secrets import redacted, without_address

Trait = Literal[
    "pure",
    "takes_precision",
    "takes_adapter",
    "has_logits",
    "has_likelihoods",
    "remote",
    "stand_in",
    "recorded",
]


def declares(spec: str, trait: Trait) -> bool:
    """False for a spec from a stored result whose backend is not installed here."""
    kind = spec.partition(":")[0]
    return kind in installed("backend") and getattr(load_extension("backend", kind), trait, False)


def check_adapter(model: Model) -> None:
    if model.adapter and not declares(model.spec, "takes_adapter"):
        raise GigachadError(f"the {model.kind} backend cannot load the adapter {model.adapter}")


def open_backend(model: Model) -> Backend:
    with _blaming(model):
        return _class_of(model)(model)


def readiness(model: Model) -> tuple[bool | None, str]:
    with _blaming(model):
        usable, detail = _class_of(model).readiness(model)
    return usable, detail


def _class_of(model: Model) -> type[Backend]:
    check_adapter(model)
    found = load_extension("backend", model.kind)
    if not (isinstance(found, type) and issubclass(found, Backend)):
        raise GigachadError(f"the {model.kind} backend is not a subclass of gigachad.Backend")
    return found


@contextmanager
def _blaming(model: Model) -> Iterator[None]:
    try:
        yield
    except GigachadError:
        raise
    except Exception as error:
        cause = f"the {model.kind} backend raised {type(error).__name__}: {error}"
        raise BackendError(redacted(cause)) from None


def portable(spec: str) -> str:
    """A recording's path and a server's URL belong to one machine, and a baseline is committed."""
    return spec.partition(":")[0] if declares(spec, "recorded") else without_address(spec)
