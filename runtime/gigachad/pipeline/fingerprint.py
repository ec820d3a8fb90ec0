"""Everything that decides a suite's results, part by part, so that a change can be named."""

from collections.abc import Sequence

from msgspec.structs import replace

from gigachad.backends.protocol import INSTRUCTION_SET
from gigachad.backends.registry import declares, portable
from gigachad.core.digest import digest
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.records import ANY_PROCESSOR, Fingerprint, Plan
from gigachad.core.settings import Config
from gigachad.pipeline import repair
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models
from gigachad.pipeline.recipe import recipe_of
from gigachad.pipeline.served import served_part


def helpers_of(config: Config, plan: Plan) -> list[Organ]:
    used = {"wound": config.repair.wound, "critic_lite": config.repair.critic}
    return [config.helpers[name] for name in used if used[name] and plan.policy != "organ_only"]


def declared_parts(config: Config, plan: Plan, routes: Sequence[Organ]) -> dict[str, str]:
    """The parts that can be told without a model."""
    helpers, examiner = helpers_of(config, plan), Examiner(config, plan.suite)
    parts = {"tasks": digest(sorted((task.id, task.content) for task in plan.tasks))}
    if plan.policy != "organ_only":
        parts["wound.candidates"] = str(list(config.repair.candidates) if helpers else "disabled")
        parts["repair.version"] = str(repair.VERSION)
    for organ in (*routes, *helpers):
        prompt: list[object] = [organ.prompt, organ.template, organ.examples]
        if organ.helper and organ.diagnoses:
            prompt += [organ.diagnoses, {route.name: route.diagnoses for route in routes}]
        prompt += [part for part in (organ.chat_options, organ.tools, organ.choose) if part]
        parts[f"{organ.name}.prompt"] = digest(prompt)
        schemas = [organ.constrain and organ.schema, organ.repair_schema]
        schemas += [] if organ.keep_fields else ["whole"]
        parts[f"{organ.name}.decoding"] = digest([organ.decoding, repr(schemas)])
        if not organ.helper:
            parts |= examiner.fingerprint(organ, plan.tasks)
    parts["sampling"] = "sampled" if all(organ.temperature for organ in routes) else "greedy"
    return parts


def model_parts(models: Models, model: Model, label: str) -> dict[str, str]:
    """Of a model that has been asked, and so may have named itself."""
    return _fixed_parts(models, model, label) | served_part(label, models.backend(model))


def _fixed_parts(models: Models, model: Model, label: str) -> dict[str, str]:
    parts = models.backend(model).fingerprint()
    return {f"{label}.{name}": text for name, text in parts.items() if name != INSTRUCTION_SET}


def take_fingerprint(models: Models, plan: Plan, routes: Sequence[Organ]) -> Fingerprint:
    """The fallback's own parts are added when it is first needed, since they mean fetching it."""
    parts, helpers = declared_parts(models.config, plan, routes), helpers_of(models.config, plan)
    answering = {organ.name: models.model_for(organ) for organ in routes if not organ.fallback_only}
    helping = {organ.name: models.model_for(organ) for organ in helpers}
    asked = answering | {name: model for name, model in helping.items() if model != models.main}
    for name, model in asked.items():
        parts |= _fixed_parts(models, model, "model" if model == models.main else name)
    specs = [model.spec for model in answering.values()]
    if plan.fallback and models.fallback:
        parts["fallback.spec"] = portable(models.fallback.spec)
        specs = specs or [models.fallback.spec]
    backends = [models.backend(model) for model in asked.values()]
    repeatable = all(getattr(backend, "repeatable", False) for backend in backends)
    processors = {backend.fingerprint().get(INSTRUCTION_SET) for backend in backends}
    return Fingerprint(
        suite=plan.suite,
        parts=parts,
        repeatable=repeatable,
        organ_repeatable=repeatable,
        instruction_set=", ".join(sorted(filter(None, processors))) or ANY_PROCESSOR,
        models=tuple(dict.fromkeys(specs)),
        samples=any(organ.temperature for organ in routes),
        can_draw=not any(declares(spec, "recorded") for spec in specs),
        recipe=recipe_of(models, plan, [*routes, *helpers]),
    )


def has_fallback_parts(fingerprint: Fingerprint) -> bool:
    return any(
        name.startswith("fallback.") for name in fingerprint.parts.keys() - {"fallback.spec"}
    )


def with_fallback(fingerprint: Fingerprint, models: Models) -> Fingerprint:
    assert models.fallback is not None
    parts = fingerprint.parts | _fixed_parts(models, models.fallback, "fallback")
    backend, processor = models.backend(models.fallback), fingerprint.instruction_set
    if processor == ANY_PROCESSOR:
        processor = backend.fingerprint().get(INSTRUCTION_SET, ANY_PROCESSOR)
    repeatable = fingerprint.repeatable and getattr(backend, "repeatable", False)
    return replace(fingerprint, parts=parts, repeatable=repeatable, instruction_set=processor)
