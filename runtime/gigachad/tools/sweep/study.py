"""What compression cost each variant, and whether it passes the suite's gates."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from gigachad.backends.registry import declares
from gigachad.core.errors import GigachadError
from gigachad.core.secrets import redacted
from gigachad.pipeline.models import Models
from gigachad.pipeline.runner import Runner
from gigachad.probes.drift.gating import DriftProbe
from gigachad.probes.drift.meter import Meter, text_for
from gigachad.probes.drift.passages import queries_of
from gigachad.probes.drift.reading import require_logits, require_one_tokenizer
from gigachad.probes.drift.recorded import described
from gigachad.results.baseline import baseline_path, write_baseline
from gigachad.results.conclude import conclude
from gigachad.results.judge import Judge
from gigachad.results.scores import scores_of
from gigachad.results.settling import Settling
from gigachad.results.side_by_side import Row
from gigachad.results.suite import suite_in
from gigachad.results.wording import listed
from gigachad.tools.sweep.speed import tokens_per_second
from gigachad.tools.sweep.variants import Variant

OWN_BASELINES = "original-baselines"
UNMEASURED: Row = dict.fromkeys(
    (
        *("kl", "kl_interval", "top_token_agreement", "top_token_agreement_interval"),
        *("perplexity", "size_bytes", "tokens_per_second", "passes_gates"),
    )
) | {"failed_gates": [], "notes": []}


class Study:
    """Everything is set against one original: the first model, unpruned and in fp32."""

    def __init__(self, first: Variant, out: Path) -> None:
        self.original = original = first.uncompressed()
        config, plan = original.config, original.plan
        profile = original.overrides.profile or config.profile
        self._text = text_for(config, plan.suite, (task.input for task in plan.tasks))
        on_file = baseline_path(config.root / "baselines", profile, plan.suite)
        self.stands_in = plan.scored and not (plan.own_tasks and on_file.exists())
        """Whether the original's results must serve as the baseline."""
        self._baselines = out / OWN_BASELINES if self.stands_in else config.root / "baselines"
        self._path = baseline_path(self._baselines, profile, plan.suite)
        if self.stands_in:
            self._path.unlink(missing_ok=True)  # An earlier sweep's.
        self.about: Row = {
            "original": redacted(listed(map(described, original.answering))),
            "baseline": None if self.stands_in else str(on_file.relative_to(config.root)),
            "perplexity_text": None,
        }

    def record(self, runner: Runner) -> None:
        """Make the original's finished run the baseline."""
        suite = suite_in(runner.writer.trace, self.original.plan.suite)
        write_baseline(self._path, scores_of(suite))

    def examine(self, variant: Variant, runner: Runner, meter: Meter) -> Row:
        row = UNMEASURED | {"tokens_per_second": tokens_per_second(runner.writer.trace)}
        notes = []
        measures: list[Callable[[Variant, Runner, Meter], Row]] = [self._gates]
        measures += [self._size, self._drift, self._perplexity]
        for measure in measures:
            try:
                row |= measure(variant, runner, meter)
            except GigachadError as error:
                notes.append(redacted(str(error)))
        return row | {"notes": list(dict.fromkeys(notes))}

    def _gates(self, variant: Variant, runner: Runner, meter: Meter) -> Row:
        if not variant.plan.scored:
            raise GigachadError("the suite has scored = false, and so no gates")
        if not self._path.exists():
            raise GigachadError("the original failed to run, so there is no baseline for the gates")
        settling = Settling(runner, self._baselines, DriftProbe(runner, meter), update=False)
        for _ in settling.results():
            pass
        config = variant.config
        judge = Judge(config=config, baselines=self._baselines, references=settling.references)
        runner.writer.write(judgement := conclude(runner.writer.trace, judge).judgement)
        failed = [gate.name for gate in judgement.gates if gate.status == "fail"]
        return {"passes_gates": not failed, "failed_gates": failed}

    def _size(self, variant: Variant, runner: Runner, meter: Meter) -> Row:
        sizes = [getattr(meter.backend(model), "weight_bytes", None) for model in variant.answering]
        known = [size() for size in sizes if size]
        return {"size_bytes": sum(known)} if known and all(sizes) else {}

    def _drift(self, variant: Variant, runner: Runner, meter: Meter) -> Row:
        plain = variant.uncompressed(self.original.overrides.model)
        originals = Models(plain.config, plain.overrides)
        pairings = [
            (originals.model_for(organ), runner.models.model_for(organ), queries)
            for organ in runner.routes[variant.plan.suite].values()
            if (queries := list(queries_of(organ, variant.plan.tasks)))
        ]
        for model in (model for *pair, _ in pairings for model in pair):
            require_logits(model)
        if pairings and all(old == new for old, new, _ in pairings):
            return {"kl": 0.0, "top_token_agreement": 1.0}
        found: Row = msgspec.json.decode(msgspec.json.encode(meter.divergence(pairings)))
        return {name: figure for name, figure in found.items() if name in UNMEASURED}

    def _perplexity(self, variant: Variant, runner: Runner, meter: Meter) -> Row:
        models = [*self.original.answering, *variant.answering]
        if not all(declares(model.spec, "has_logits") for model in models):
            return {}  # Drift has said so.
        if len(variant.answering) != 1:
            raise GigachadError("perplexity is of one model, and this variant has several")
        require_one_tokenizer(meter.backend(models[0]), meter.backend(models[-1]))
        found = meter.perplexity(models[-1], self._text)
        self.about["perplexity_text"] = f"{found.tokens:,} tokens of {self._text.name}"
        return {"perplexity": found.perplexity}
