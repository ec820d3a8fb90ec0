"""Which model a server really answers with. Only its replies tell, and may belie the spec."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from gigachad.backends.protocol import Backend
from gigachad.core.errors import SetupError
from gigachad.core.organ import Organ
from gigachad.core.records import Fingerprint
from gigachad.pipeline.models import Models

_PART = "answers_as"


def served_part(label: str, backend: Backend) -> dict[str, str]:
    name = getattr(backend, _PART, None)
    return {f"{label}.{_PART}": name} if name else {}


def with_served(
    fingerprint: Fingerprint, models: Models, routes: Mapping[str, Organ]
) -> Fingerprint | None:
    """With the names that replies have given so far. None if it has them all."""
    parts: dict[str, str] = {}
    for label, backend in _backends(fingerprint, models, routes):
        parts |= served_part(label, backend)
    if parts.items() <= fingerprint.parts.items():
        return None
    return replace(fingerprint, parts=fingerprint.parts | parts)


def resuming(
    earlier: Fingerprint, now: Fingerprint, models: Models, routes: Mapping[str, Organ]
) -> Fingerprint:
    """Hold each server to the model that answered before the run was interrupted."""
    for label, backend in _backends(earlier, models, routes):
        if name := earlier.parts.get(f"{label}.{_PART}"):
            setattr(backend, _PART, name)
    names = {part: name for part, name in earlier.parts.items() if part.endswith(f".{_PART}")}
    return replace(now, parts=now.parts | names)


def require_another_fallback(fingerprint: Fingerprint) -> None:
    """Or what a second try gains would be credited to a larger model."""
    parts = fingerprint.parts
    if not (name := parts.get(f"fallback.{_PART}")):
        return
    for label in _labels(fingerprint):
        same = (parts.get(f"{label}.{n}") == parts.get(f"fallback.{n}") for n in (_PART, "request"))
        if label != "fallback" and all(same):
            raise SetupError(
                f"the candidate and the fallback are the same model: both answer as {name}. Serve"
                " another as the fallback, or set it to none. If they do differ, have their"
                " servers name them apart, as llama-server's --alias does."
            )


def _labels(fingerprint: Fingerprint) -> list[str]:
    return [
        part.removesuffix(".weights") for part in fingerprint.parts if part.endswith(".weights")
    ]


def _backends(
    fingerprint: Fingerprint, models: Models, routes: Mapping[str, Organ]
) -> Iterator[tuple[str, Backend]]:
    for label in _labels(fingerprint):
        model = {"model": models.main, "fallback": models.fallback}.get(label)
        if not model and (organ := routes.get(label) or models.config.helpers.get(label)):
            model = models.model_for(organ)
        if model:
            yield label, models.backend(model)
