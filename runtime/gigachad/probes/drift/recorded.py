"""Finding again the model that a baseline was recorded with."""

from collections.abc import Callable, Iterator, Mapping

from msgspec import ValidationError, convert
from msgspec.structs import replace

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import declares
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model, Precision
from gigachad.probes.drift.reading import require_logits
from gigachad.results.scores import Scores
from gigachad.results.wording import listed

_IDENTITY = ("weights", "adapter", "precision", "tokenizer", "chat_template", "tool_template")


def recorded_model(
    old: Scores, route: str, today: Model, backend: Callable[[Model], Backend]
) -> Model:
    """It is known by its contents, so it is `today` itself where nothing has changed."""
    stored = parts_for(old.fingerprint, route)
    named = _named(old, route, stored, today)
    require_logits(named, "drift from the baseline's model")
    causes = []
    for model in _places(named, today, stored.get("revision")):
        try:
            changed = differing_parts(stored, backend(model))
        except GigachadError as error:
            causes.append(f"cannot be loaded ({error})")
            continue
        if not changed:
            return model
        causes.append(f"has changed since it was recorded, in its {listed(changed)}")
    raise GigachadError(
        f"the baseline's model, {described(named)}, {causes[-1]}; put the recorded files back"
        " there, and keep the new model in another place"
    )


def parts_for(fingerprint: Mapping[str, str], route: str) -> dict[str, str]:
    """Those of the model that answers this route."""
    label = f"{route}." if f"{route}.weights" in fingerprint else "model."
    return {n.removeprefix(label): text for n, text in fingerprint.items() if n.startswith(label)}


def differing_parts(stored: Mapping[str, str], backend: Backend) -> list[str]:
    parts = backend.fingerprint()
    return [name for name in _IDENTITY if stored.get(name) != parts.get(name)]


def described(model: Model) -> str:
    adapter = f" with {model.adapter}" if model.adapter else ""
    precision = f" at {model.precision}" if declares(model.spec, "takes_precision") else ""
    return f"{model.spec}{precision}{adapter}"


def _named(old: Scores, route: str, stored: Mapping[str, str], today: Model) -> Model:
    if "weights" not in stored:
        raise GigachadError(f"the baseline names no model that answered {route}")
    try:
        organ = old.recipe.get("organs", {}).get(route, {})
        spec = convert(organ.get("model") or old.recipe.get("model") or old.model, str)
        # The recipe of ordinary tests names no adapter.
        adapter = convert(organ.get("adapter", today.adapter), str | None)
        precision = convert(stored.get("precision", today.precision), Precision)
        return Model(spec, precision, adapter if "adapter" in stored else None, today.root)
    except (ValidationError, AttributeError, GigachadError) as error:
        raise GigachadError(f"the baseline's recipe names no usable model: {error}") from None


def _places(named: Model, today: Model, revision: str | None) -> Iterator[Model]:
    """Today's files come first: they may be the same, moved, and they need no fetching."""
    if today.kind == named.kind:
        for adapter in (today.adapter, named.adapter) if named.adapter else (None,):
            yield replace(today, precision=named.precision, adapter=adapter)
    yield named
    if revision:  # The hub's branch may have moved on.
        yield replace(named, spec=f"{named.spec.partition('@')[0]}@{revision}")
