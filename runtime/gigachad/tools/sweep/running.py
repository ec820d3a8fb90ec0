"""Running the variants in turn, with each model loaded once."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from gigachad.backends.protocol import Backend
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.secrets import redacted
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.models import Models
from gigachad.pipeline.runner import Runner
from gigachad.results.suite import SuiteRun, is_error, is_missing, suite_in
from gigachad.tools.sweep.variants import Variant


class Trial(NamedTuple):
    variant: Variant
    folder: Path | None
    """Where its trace is, if it came so far as to start one."""
    run: SuiteRun | None
    error: str | None


class _Borrowed(Models):
    """Its backends outlive it, for the next variant."""

    def __init__(self, variant: Variant, loaded: dict[Model, Backend]) -> None:
        super().__init__(variant.config, variant.overrides)
        self._loaded = loaded

    def backend(self, model: Model) -> Backend:
        if model not in self._loaded:
            self._loaded[model] = self.open(model)
        return self._loaded[model]


def run_variants(
    variants: Sequence[Variant], folders: Sequence[Path], seed: int
) -> Iterator[Trial]:
    last_use = {model: at for at, variant in enumerate(variants) for model in variant.needed}
    loaded: dict[Model, Backend] = {}
    try:
        for at, (variant, folder) in enumerate(zip(variants, folders, strict=True)):
            name = ", ".join(filter(None, variant.settings.values()))
            progress.show(f"variant {at + 1} of {len(variants)}: {name}", always=True)
            yield _trial(variant, _Borrowed(variant, loaded), folder, seed)
            for model in [model for model in loaded if last_use.get(model, at) <= at]:
                loaded.pop(model).close()
    finally:
        progress.clear()
        while loaded:
            loaded.popitem()[1].close()


def _trial(variant: Variant, models: Models, folder: Path, seed: int) -> Trial:
    """One variant's fault must not lose the others' results."""
    runner = error = None
    try:
        with closing(runner := Runner(models, [variant.plan], folder / TRACE_NAME, seed=seed)):
            for _ in runner.results():
                pass
    except Exception as fault:
        kind = "" if isinstance(fault, GigachadError) else f"{type(fault).__name__}: "
        error = redacted(f"{kind}{fault}")
    if runner is None:
        return Trial(variant, None, None, error)
    run = suite_in(runner.writer.trace, variant.plan.suite)
    if not error and (lost := [row for row in run if is_error(row) or is_missing(row)]):
        share = f"{len(lost):,} of {len(list(run)):,} cases"
        error = f"{share} failed to run; the first, {lost[0].task}: {lost[0].reason}"
    return Trial(variant, folder, run, error)
