"""Whether the weights and adapters on disk are those that a result was made with.

The ledger is committed, so it reads only folders that the project names: what the hub's cache
holds differs between machines.
"""

from collections.abc import Iterator
from contextlib import closing

from gigachad.backends.checkpoint import adapter_digest
from gigachad.backends.registry import declares, open_backend
from gigachad.core.extensions import installed
from gigachad.core.model import Model
from gigachad.core.settings import Config
from gigachad.pipeline.model_files import local_path
from gigachad.results.scores import Scores


def stale_weights(config: Config, profile: str, scores: Scores) -> Iterator[str]:
    stored = scores.fingerprint
    for label, spec, adapter in _models(config, profile, scores):
        if adapter and f"{label}.adapter" not in stored:
            yield f"{label}.adapter"
        elif f"{label}.weights" in stored and _has_files(spec):
            today = _contents(Model(spec, adapter=adapter, root=str(config.root)))
            parts = {f"{label}.{name}": text for name, text in today.items()}
            yield from (name for name, text in parts.items() if stored.get(name) != text)


def _models(config: Config, profile: str, scores: Scores) -> Iterator[tuple[str, str, str | None]]:
    """Each label with its spec and adapter. A profile's baseline stands for today's adapters."""
    recipe = scores.recipe
    yield from ((label, recipe[label], None) for label in ("model", "fallback") if label in recipe)
    organs = config.under(profile).organs if profile in config.profiles else {}
    for name, table in recipe.get("organs", {}).items():
        adapter = organs[name].adapter if name in organs else table.get("adapter")
        if not table.get("fallback_only"):
            yield name, table.get("model", recipe.get("model", "")), adapter


def _has_files(spec: str) -> bool:
    is_known = spec.partition(":")[0] in installed("backend")
    return is_known and not (declares(spec, "remote") or declares(spec, "stand_in"))


def _contents(model: Model) -> dict[str, str | None]:
    """A part that cannot be told here, such as a folder that git ignores, is left out."""
    parts: dict[str, str | None] = {"adapter": None}
    if local_path(model):
        with closing(open_backend(Model(model.spec, root=model.root))) as backend:
            found = backend.fingerprint()
        parts = {name: found.get(name) for name in ("weights", "adapter")}
    if folder := model.adapter_folder:
        del parts["adapter"]
        if folder.is_dir():
            parts["adapter"] = adapter_digest(folder)
    return parts
