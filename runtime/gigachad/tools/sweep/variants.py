"""What a sweep will run. Whatever would make it unfair is refused before any model loads."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gigachad.backends.registry import declares
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.model import Model, Precision
from gigachad.core.organ import Organ
from gigachad.core.records import Plan
from gigachad.core.secrets import redacted
from gigachad.core.settings import Config, Gates
from gigachad.core.task import Task
from gigachad.pipeline.fingerprint import helpers_of
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.planning import organs_of, plan_suite
from gigachad.pipeline.suites import load_suite
from gigachad.results.wording import listed
from gigachad.tools.sweep.pruning import Pruning, can_be_pruned, pruned_spec, prunings_of

MAX_RUNS = 1000
SETTINGS = ("model", "precision", "sparsity", "method", "organ")
_CHECK = ("verifier", "schema", "model_class", "check_schema", "reject_filler", "answer")


@dataclass(frozen=True)
class Variant:
    config: Config
    overrides: Overrides
    plan: Plan
    answering: tuple[Model, ...]
    needed: frozenset[Model]
    """Those that answer, repair or take over."""
    pruning: Pruning
    copies: dict[str, str]
    """By a model's spec, that of the pruned copy which runs in its place."""

    @property
    def settings(self) -> dict[str, Any]:
        """As it will run, whether the command line, the organ or the profile said so."""
        specs = self.copies or (model.spec for model in self.answering)
        tuned = (model for model in self.answering if _takes_precision(model))
        return {
            "model": redacted(listed(specs)) or None,
            "precision": listed(model.precision for model in tuned) or None,
            **self.pruning._asdict(),
            "organ": listed(organs_of(self.config, self.plan)),
        }

    @property
    def name(self) -> str:
        return name_of(self.settings)

    def uncompressed(self, model: str | None = None) -> "Variant":
        """Unpruned and in fp32, and on another `model` if one is named."""
        overrides = replace(self.overrides, model=model or self.overrides.model, precision=None)
        plain = _variant(self.config, overrides, self.plan)
        if any(map(_takes_precision, plain.answering)):
            return _variant(self.config, replace(overrides, precision="fp32"), self.plan)
        return plain


class VariantModels(Models):
    """The fallback is never pruned."""

    def __init__(self, config: Config, overrides: Overrides, copies: dict[str, str]) -> None:
        super().__init__(config, overrides)
        self._copies = copies
        self.main = self._pruned(self.main)

    def model_for(self, organ: Organ, route: Organ | None = None) -> Model:
        return self._pruned(super().model_for(organ, route))

    def _pruned(self, model: Model) -> Model:
        return replace(model, spec=self._copies.get(model.spec, model.spec))


def name_of(row: dict[str, Any], settings: Sequence[str] = SETTINGS) -> str:
    shown = row | {"sparsity": row["sparsity"] and f"{row['sparsity'] * 100:g}% pruned"}
    return ", ".join(filter(None, map(shown.get, settings))) or "unpruned"


def plan_variants(
    config: Config,
    suite: str,
    *,
    models: Sequence[str] = (),
    precisions: Sequence[Precision] = (),
    sparsities: Sequence[float] = (),
    methods: Sequence[str] = (),
    organs: Sequence[str] = (),
    profile: str | None = None,
    runs: int = 1,
    tasks: Path | None = None,
) -> list[Variant]:
    """Those of one model are side by side. A model that cannot be compressed runs once.

    Pruned copies are made here, last, or found in the cache.
    """
    if suite not in config.suites:
        raise GigachadError(unknown("suite", suite, config.suites))
    if tasks is None and config.suites[suite].tasks is None:
        raise GigachadError(f"suite {suite!r} has no tasks: give --tasks FILE")
    if not 1 <= runs <= MAX_RUNS:
        raise GigachadError(f"--runs must be from 1 to {MAX_RUNS}")
    repeated: dict[str, Sequence[object]] = {"model": models, "precision": precisions}
    repeated |= {"sparsity": sparsities, "method": methods, "organ": organs}
    for option, values in repeated.items():
        for value, count in Counter(values).items():
            if count > 1:
                raise GigachadError(f"--{option} {redacted(str(value))} is given twice")
    prunings = prunings_of(sparsities, methods)
    # Every variant has the same runs, so the gates may draw no more.
    limits = replace(config.gates.get(suite, Gates()), max_runs=runs)
    config = replace(config, gates=config.gates | {suite: limits})

    def load(config: Config) -> list[Task]:
        return load_suite(config, suite, tasks)

    by_organ = {organ: _tasks_for(config, suite, organ, load) for organ in organs}
    _require_one_measure(config, suite, by_organ)
    by_model: dict[tuple[Model, ...], list[Variant]] = {}
    specs: Sequence[str | None] = models or (None,)
    for model, own in product(specs, list(by_organ.values()) or [load(config)]):
        overrides = Overrides(profile=profile, model=model, beside=tuple(models))
        chosen = Models(config, overrides)
        counts = {task.id: runs for task in own}
        plan = plan_suite(chosen, suite, own, counts, own_tasks=tasks is None)
        variants = [plain := _variant(config, overrides, plan)]
        if model and not plain.answering:
            raise GigachadError(f"--model would change nothing: only the fallback answers {suite}")
        if precisions and any(map(_takes_precision, plain.answering)):
            variants = [_variant(config, replace(overrides, precision=p), plan) for p in precisions]
        for variant in variants:
            by_model.setdefault(variant.answering, []).append(variant)
    groups = list(by_model.values())
    if precisions and not any(variant.overrides.precision for group in groups for variant in group):
        raise GigachadError("--precision would change nothing: these models run as they are")
    if any(sparsities) and not any(map(_can_prune, by_model)):
        raise GigachadError("--sparsity would change nothing: these models have no weights here")
    return [
        _pruned(variant, pruning)
        for group in groups
        for pruning in (prunings if prunings and _can_prune(group[0].answering) else [Pruning()])
        for variant in group
    ]


def _can_prune(answering: tuple[Model, ...]) -> bool:
    return bool(answering) and all(map(can_be_pruned, answering))


def _pruned(variant: Variant, pruning: Pruning) -> Variant:
    if not pruning.sparsity:
        return variant
    copies = {model.spec: pruned_spec(model, pruning) for model in variant.answering}
    return _variant(variant.config, variant.overrides, variant.plan, pruning, copies)


def _takes_precision(model: Model) -> bool:
    return declares(model.spec, "takes_precision")


def _variant(
    config: Config,
    overrides: Overrides,
    plan: Plan,
    pruning: Pruning | None = None,
    copies: dict[str, str] | None = None,
) -> Variant:
    models = VariantModels(config, overrides, copies or {})
    config = models.config
    routes = [organ for organ in organs_of(config, plan).values() if not organ.fallback_only]
    answering = tuple(dict.fromkeys(map(models.model_for, routes)))
    helping = {models.model_for(h, route) for h in helpers_of(config, plan) for route in routes}
    fallback = [models.fallback] if plan.fallback and models.fallback else []
    needed = frozenset({*answering, *helping, *fallback})
    return Variant(config, overrides, plan, answering, needed, pruning or Pruning(), copies or {})


def _tasks_for(
    config: Config, suite: str, name: str, load: Callable[[Config], list[Task]]
) -> list[Task]:
    """They are read anew for each organ, so that one whose examples hold a task is refused."""
    organ, declared = config.route(name), config.suites[suite]
    config = replace(config, suites=config.suites | {suite: replace(declared, route=name)})
    tasks = load(config)
    routes = {task.route or name for task in tasks}
    if routes == {name}:
        return tasks
    if len(routes) > 1 and routes != {name, declared.route}:
        raise GigachadError(
            f"--organ takes the place of one route, and rows of {suite} name"
            f" {listed(sorted(routes - {name}))}; give --tasks a file for one route"
        )
    (named,) = routes - {name}
    config = replace(config, organs=config.organs | {named: replace(organ, name=named)})
    return [replace(task, route=name) for task in load(config)]


def _require_one_measure(config: Config, suite: str, by_organ: dict[str, list[Task]]) -> None:
    """Otherwise the organ with the most lenient check or scorer would win."""
    examiner = Examiner(config, suite)

    def measure(name: str) -> tuple[object, object, object]:
        organ, tasks = config.organs[name], by_organ[name]
        judges = [examiner.scorers(organ, task) for task in tasks]
        used = dict.fromkeys(scorer for _, scorers in judges for scorer in scorers)
        is_keyed = all(deciding for deciding, _ in judges)
        return (
            [replace(task, route=None) for task in tasks],
            [(scorer.name, scorer.fingerprint) for scorer in used],
            is_keyed or [getattr(organ, key) for key in _CHECK],
        )

    faults = (
        "read different tasks or keys; give them one schema, and tasks that do not vary",
        "have different scorers; name `scorers` in the suite",
        "have different checks, and some tasks have no key to judge them by; add keys",
    )
    measures = {name: measure(name) for name in by_organ}
    for first, other in pairwise(measures):
        for fault, one, another in zip(faults, measures[first], measures[other], strict=True):
            if one != another:
                raise GigachadError(f"{first} and {other} cannot be ranked, as they {fault}")
