"""Taking a run as far as its gates need: a fair reference, and runs enough to decide."""

from collections.abc import Iterator
from pathlib import Path

from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.records import Result
from gigachad.core.settings import Gates
from gigachad.pipeline.runner import Runner
from gigachad.results.baseline import baseline_path
from gigachad.results.comparison import Comparison, RateChange
from gigachad.results.paired import is_precise, judge_gain
from gigachad.results.reference import Reference, read_reference, rejudge
from gigachad.results.rerun import level
from gigachad.results.scores import Scores, scores_of
from gigachad.results.suite import SuiteRun, is_error, is_missing, suite_in

_CHAINS = 3
"""Under `pick`, this many runs pass before a failing task has met every chain."""


class Settling:
    def __init__(self, runner: Runner, baselines: Path, *, update: bool) -> None:
        self._runner, self._baselines, self._update = runner, baselines, update
        self.references: dict[str, Reference] = {}

    def results(self) -> Iterator[Result]:
        """The planned results, and then any more that are drawn. It too may be called again."""
        runner, trace = self._runner, self._runner.writer.trace
        yield from runner.results()
        for name in [name for name, plan in trace.plans.items() if plan.scored]:
            limits = runner.models.config.gates.get(name, Gates())
            while _is_whole(suite := suite_in(trace, name)) and not runner.cancel.is_set():
                if name not in self.references:
                    self.references[name] = self._reference(suite, limits)
                made = max(map(len, suite.results.values()))
                if made >= limits.max_runs or not self._wants_more(suite, limits):
                    break
                runner.draw(name, min(limits.max_runs, made + 1 + made // 4))
                yield from runner.results()

    def _reference(self, suite: SuiteRun, limits: Gates) -> Reference:
        runner, profile = self._runner, self._runner.models.profile_name
        reference = read_reference(baseline_path(self._baselines, profile, suite.name))
        try:
            rejudge(reference, suite, runner.examiners[suite.name], runner.routes[suite.name])
            if not self._update and suite.has_rate_gates:
                level(reference, suite, runner, limits.margin)
        except SetupError:
            raise
        except GigachadError as error:
            reference.fault = f"the baseline's answers could not be judged: {error}"
        return reference

    def _wants_more(self, suite: SuiteRun, limits: Gates) -> bool:
        fingerprint, old = suite.fingerprint, self.references[suite.name].side
        if not (suite.is_noisy and fingerprint.can_draw and suite.has_rate_gates):
            return False
        new = scores_of(suite)
        if self._update:
            return (old is not None and new.run_count < old.run_count) or not _is_enough(
                new, limits
            )
        if old is None:
            return False
        if new.policy == "pick" and new.run_count < min(_CHAINS, old.run_count):
            return True
        return any(_undecided(Comparison(old, new, limits.margin), limits))


def _is_whole(suite: SuiteRun) -> bool:
    return not any(is_error(result) or is_missing(result) for result in suite)


def _is_enough(scores: Scores, limits: Gates) -> bool:
    """Whether later runs could be held to each rate of these."""
    itself = Comparison(scores, scores, limits.margin)
    for rate in itself.gated.values():
        runs = [pair.new for pair in itself.pairs(rate).values()]
        if runs and not is_precise(runs, itself.margin_over(len(runs))):
            return False
    return True


def _undecided(comparison: Comparison, limits: Gates) -> Iterator[bool]:
    has_runs_to_pair = comparison.new.run_count < comparison.old.run_count
    for name, rate in comparison.gated.items():
        change = comparison.rates[name]
        if isinstance(change, RateChange) and (
            has_runs_to_pair or not comparison.is_paired_by_run(rate)
        ):
            yield not change.decided
            if name == "pass_rate" and limits.min_gain is not None:
                pairs, noise = list(comparison.pairs(rate).values()), comparison.noise(rate)
                yield not judge_gain(pairs, limits.min_gain, limits.margin, noise).decided
