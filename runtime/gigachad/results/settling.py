"""Taking a run as far as its gates need: a fair reference, and runs enough to decide."""

from collections.abc import Callable, Iterator
from pathlib import Path

from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.progress import progress
from gigachad.core.records import Result
from gigachad.core.settings import Gates
from gigachad.core.trace import CaseKey
from gigachad.pipeline.runner import Runner
from gigachad.results.baseline import baseline_path
from gigachad.results.comparison import Comparison, RateChange
from gigachad.results.graded import GradedSuites, test_of
from gigachad.results.paired import is_precise, judge_gain
from gigachad.results.reference import Reference, note_rejudging, read_reference, rejudge
from gigachad.results.rerun import level, other_conditions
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
        runner = self._runner
        yield from runner.results()
        for name in runner.routes:
            for runs in self._draws(name, self._reference):
                runner.draw(name, runs.stop)
                yield from runner.results()

    def settle_graded(
        self, graded: GradedSuites, run_again: Callable[[list[CaseKey]], object]
    ) -> None:
        """`run_again` runs ordinary tests, each as the run that its key gives."""

        def reference(suite: SuiteRun, _: Gates) -> Reference:
            found = graded.reference(suite.name)
            note_rejudging(found, suite)
            if found.side and (conditions := list(other_conditions(found.side, scores_of(suite)))):
                found.notes.append(f"it was recorded with {conditions[0]}, which may flip tasks")
            return found

        graded.plan()
        for name in graded.rosters:
            for runs in self._draws(name, reference):
                tests = dict.fromkeys(map(test_of, self._runner.writer.trace.plans[name].runs))
                progress.show(f"{name}: the model is noisy; drawing up to run {runs.stop}")
                run_again([(name, test, run) for run in runs for test in tests])
                graded.plan()

    def _draws(
        self, name: str, reference: Callable[[SuiteRun, Gates], Reference]
    ) -> Iterator[range]:
        """The runs to make next, for as long as the gates want more."""
        runner, wanted = self._runner, 0
        limits = runner.models.config.gates.get(name, Gates())
        while not runner.cancel.is_set():
            suite = suite_in(runner.writer.trace, name)
            if not (suite.plan.scored and suite.results and _is_whole(suite)):
                return
            if name not in self.references:
                self.references[name] = reference(suite, limits)
            made = max(runs[-1].run for runs in suite.results.values()) + 1
            if not wanted <= made < limits.max_runs or not self._wants_more(suite, limits):
                return
            wanted = min(limits.max_runs, made + 1 + made // 4)
            yield range(made, wanted)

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
