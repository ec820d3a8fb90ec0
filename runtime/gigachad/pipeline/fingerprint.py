"""Everything that decides a suite's results, part by part, so that a change can be named."""

from collections.abc import Sequence

from msgspec.structs import replace

from gigachad.backends.protocol import INSTRUCTION_SET
from gigachad.core.digest import digest
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.records import Fingerprint, Plan
from gigachad.pipeline.models import CHAT, Models

_ANY = "any"


def _model_parts(lineup: Models, model: Model, label: str) -> dict[str, str]:
    parts = lineup.backend(model).fingerprint()
    return {f"{label}.{name}": text for name, text in parts.items() if name != INSTRUCTION_SET}


def take_fingerprint(lineup: Models, plan: Plan, routes: Sequence[Organ]) -> Fingerprint:
    """The fallback's own parts are added when it is first needed, since they mean fetching it."""
    config = lineup.config
    helpers = []
    parts = {"tasks": digest(sorted((task.id, task.content) for task in plan.tasks))}
    if plan.policy != "organ_only":
        used = {"wound": config.repair.wound, "critic_lite": config.repair.critic}
        helpers = [config.organs[name] for name in used if used[name]]
        parts["wound.candidates"] = str(list(config.repair.candidates) if helpers else "disabled")
    models = set()
    for organ in (*routes, *helpers):
        parts[f"{organ.name}.prompt"] = digest([organ.prompt, organ.template, organ.examples])
        schemas = [organ.constrain and organ.schema, organ.repair_schema]
        parts[f"{organ.name}.decoding"] = digest([organ.decoding, repr(schemas)])
        if organ.is_route:
            from gigachad.checks import fingerprint as verifier_fingerprint

            parts[f"{organ.name}.verifier"] = verifier_fingerprint(organ)
        if organ.name == CHAT:
            continue
        if organ.is_route or lineup.model_for(organ) != lineup.main:
            models.add(model := lineup.model_for(organ))
            parts |= _model_parts(lineup, model, "model" if model == lineup.main else organ.name)
    parts["sampling"] = "sampled" if all(organ.temperature for organ in routes) else "greedy"
    organs_repeat = all(lineup.backend(model).repeatable for model in models)
    if plan.fallback and lineup.fallback:
        parts["fallback.spec"] = lineup.fallback.spec
    processors = {lineup.backend(model).fingerprint().get(INSTRUCTION_SET) for model in models}
    return Fingerprint(
        suite=plan.suite,
        parts=parts,
        repeatable=organs_repeat,
        organ_repeatable=organs_repeat,
        instruction_set=", ".join(sorted(filter(None, processors))) or _ANY,
    )


def has_fallback_parts(fingerprint: Fingerprint) -> bool:
    return "fallback.weights" in fingerprint.parts


def with_fallback(fingerprint: Fingerprint, lineup: Models) -> Fingerprint:
    assert lineup.fallback is not None
    parts = fingerprint.parts | _model_parts(lineup, lineup.fallback, "fallback")
    backend, processor = lineup.backend(lineup.fallback), fingerprint.instruction_set
    if processor == _ANY:
        processor = backend.fingerprint().get(INSTRUCTION_SET, _ANY)
    repeatable = fingerprint.repeatable and backend.repeatable
    return replace(fingerprint, parts=parts, repeatable=repeatable, instruction_set=processor)
