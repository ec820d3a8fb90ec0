"""Running the variants in turn, with each model loaded once."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import NamedTuple

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import open_backend
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.secrets import redacted
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.runner import Runner
from gigachad.probes.drift.meter import Meter
from gigachad.results.side_by_side import Row
from gigachad.results.suite import SuiteRun, is_error, is_missing, suite_in
from gigachad.tools.sweep.study import UNMEASURED, Study
from gigachad.tools.sweep.variants import Variant, VariantModels

ORIGINAL_FOLDER = "original"


class Trial(NamedTuple):
    variant: Variant
    folder: Path | None
    """Where its trace is, if it came so far as to start one."""
    run: SuiteRun | None
    error: str | None
    findings: Row
    """A study's, if there is one."""


class _Shelf(dict[Model, Backend]):
    """Backends that outlive a variant, for the next."""

    def __missing__(self, model: Model) -> Backend:
        return self.setdefault(model, open_backend(model))


class _Borrowed(VariantModels):
    def __init__(self, variant: Variant, shelf: _Shelf) -> None:
        super().__init__(variant.config, variant.overrides, variant.copies)
        self._shelf = shelf

    def backend(self, model: Model) -> Backend:
        return self._shelf[model]


def run_variants(
    variants: Sequence[Variant], folders: Sequence[Path], seed: int, study: Study | None = None
) -> Iterator[Trial]:
    jobs = list(zip(variants, folders, strict=True))
    if study:  # The original goes first, as the others may be held to it.
        jobs.sort(key=lambda job: job[0] != study.original)
        if study.stands_in and study.original not in variants:
            jobs.insert(0, (study.original, folders[0].with_name(ORIGINAL_FOLDER)))
    last_use = {model: at for at, (variant, _) in enumerate(jobs) for model in variant.needed}
    last_use |= dict.fromkeys(study.original.answering if study else (), len(jobs))
    shelf = _Shelf()
    meter = Meter(shelf.__getitem__, Event())
    try:
        for at, (variant, folder) in enumerate(jobs):
            progress.show(f"variant {at + 1} of {len(jobs)}: {variant.name}", always=True)
            trial = _trial(variant, _Borrowed(variant, shelf), folder, seed, study, meter)
            if folder in folders:
                yield trial
            for model in [model for model in shelf if last_use.get(model, at) <= at]:
                shelf.pop(model).close()
    finally:
        progress.clear()
        while shelf:
            shelf.popitem()[1].close()


def _trial(
    variant: Variant, models: _Borrowed, folder: Path, seed: int, study: Study | None, meter: Meter
) -> Trial:
    """One variant's fault must not lose the others' results."""
    runner, error, findings = None, None, UNMEASURED if study else {}
    try:
        with closing(runner := Runner(models, [variant.plan], folder / TRACE_NAME, seed=seed)):
            for _ in runner.results():
                pass
            if study and suite_in(runner.writer.trace, variant.plan.suite).is_whole:
                if study.stands_in and variant == study.original:
                    study.record(runner)
                if folder.name != ORIGINAL_FOLDER:
                    findings = study.examine(variant, runner, meter)
    except Exception as fault:
        kind = "" if isinstance(fault, GigachadError) else f"{type(fault).__name__}: "
        error = redacted(f"{kind}{fault}")
    if runner is None:
        return Trial(variant, None, None, error, findings)
    run = suite_in(runner.writer.trace, variant.plan.suite)
    if not error and (lost := [row for row in run if is_error(row) or is_missing(row)]):
        share = f"{len(lost):,} of {len(list(run)):,} cases"
        error = f"{share} failed to run; the first, {lost[0].task}: {lost[0].reason}"
    return Trial(variant, folder, run, error, findings)
