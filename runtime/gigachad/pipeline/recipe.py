"""How a suite was run, written so that a baseline can show it and run its side again."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from gigachad.backends.registry import portable
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.records import Plan
from gigachad.core.settings import Config, Profile, Repair
from gigachad.pipeline.models import Models, Overrides

Recipe = dict[str, Any]
_NOT_STEERING = ("name", "root", "origin", "match", "scorers", "leaks")


def recipe_of(models: Models, plan: Plan, organs: Sequence[Organ]) -> Recipe:
    fallback = models.fallback.spec if plan.fallback and models.fallback else "none"
    recipe: Recipe = {
        "model": portable(models.main.spec),
        "precision": models.main.precision,
        "fallback": portable(fallback),
        "fallback_precision": models.profile.precision,
        "organs": {organ.name: _table(models, organ) for organ in organs},
    }
    if plan.policy != "organ_only":
        recipe["repair"] = models.config.repair
    plain: Recipe = msgspec.json.decode(msgspec.json.encode(recipe))
    return plain


def _table(models: Models, organ: Organ) -> dict[str, Any]:
    """What differs from the defaults, with the command line's choice of model written in."""
    model = models.model_for(organ)
    if model != models.main or organ.model or organ.precision:
        spec = portable(model.spec)
        organ = replace(organ, model=spec, precision=model.precision, adapter=model.adapter)
    return {
        field.name: value
        for field in fields(Organ)
        if field.name not in _NOT_STEERING
        and (value := getattr(organ, field.name)) not in (field.default, {})
    }


def models_of(recipe: Recipe, config: Config, suite: str) -> Models:
    """Today's project, with the recipe's organs and models in place of its own."""
    try:
        organs = {
            name: replace(msgspec.convert(table, Organ), name=name, root=config.root)
            for name, table in recipe["organs"].items()
        }
        profile = Profile(
            model=recipe["model"],
            fallback=recipe["fallback"],
            precision=recipe["fallback_precision"],
        )
        repair = msgspec.convert(recipe.get("repair", {}), Repair)
        precision = recipe["precision"]
    except (msgspec.ValidationError, LookupError, AttributeError) as error:
        raise GigachadError(f"its recipe cannot be read: {error}") from None
    config = replace(
        config,
        profile=suite,
        profiles={suite: profile},
        organs=organs,
        helpers=config.helpers | {name: organ for name, organ in organs.items() if organ.helper},
        suites={suite: replace(config.suites[suite], temperature=None)},
        repair=repair,
    )
    models = Models(config, Overrides())
    models.main = replace(models.main, precision=precision)
    return models
