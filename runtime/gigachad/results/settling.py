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
from gigachad.results.suite import SuiteRun, suite_in

_CHAINS = 3
"""Under `pick`, this many runs pass before a failing task has met every chain."""


Probe = Callable[[SuiteRun, Scores | None], None]
"""Measures what the suite's gates need beyond its results. It is given the baseline."""


class Settling:
    def __init__(self, runner: Runner, baselines: Path, probe: Probe, *, update: bool) -> None:
        self._runner, self._baselines, self._update = runner, baselines, update
        self._probe = probe
        self.references: dict[str, Reference] = {}
        self._settled: set[str] = set()

    @property
    def unsettled(self) -> set[str]:
        """The suites that the run was stopped short of, and that may lack runs."""
        return self._runner.writer.trace.plans.keys() - self._settled

    def results(self) -> Iterator[Result]:
        """The planned results, and then any more that are drawn. It too may be called again."""
        runner = self._runner
        yield from runner.results()
        for name in runner.routes:
            for runs in self._draws(name, self._reference):
                runner.draw(name, runs.stop)
                yield from runner.results()
            if name not in self._settled and not runner.cancel.is_set():
                if name in self.references and not self._update:
                    self._level(suite_in(runner.writer.trace, name))
                self._settle(name)

    def settle_graded(
        self, graded: GradedSuites, run_again: Callable[[list[CaseKey]], object]
    ) -> None:
        """`run_again` runs ordinary tests, each as the run that its key gives."""

        def reference(suite: SuiteRun) -> Reference:
            found = graded.reference(suite.name)
            note_rejudging(found, suite)
            if found.side and (conditions := list(other_conditions(found.side, suite))):
                found.notes.append(f"it was recorded with {conditions[0]}, which may flip tasks")
            return found

        graded.plan()
        for name in graded.rosters:
            for runs in self._draws(name, reference):
                tests = dict.fromkeys(map(test_of, self._runner.writer.trace.plans[name].runs))
                progress.show(f"{name}: the model is noisy; drawing up to run {runs.stop}")
                run_again([(name, test, run) for run in runs for test in tests])
                graded.plan()
            if not self._runner.cancel.is_set():
                self._settle(name)

    def _settle(self, name: str) -> None:
        if name in self.references:  # So the suite is scored, and has results.
            old = None if self._update else self.references[name].stored
            self._probe(suite_in(self._runner.writer.trace, name), old)
        self._settled.add(name)

    def _draws(self, name: str, reference: Callable[[SuiteRun], Reference]) -> Iterator[range]:
        """The runs to make next, for as long as the gates want more."""
        runner, limits, wanted = self._runner, self._limits(name), 0
        while not runner.cancel.is_set():
            suite = suite_in(runner.writer.trace, name)
            if not (suite.plan.scored and suite.results and suite.is_whole):
                return
            if name not in self.references:
                self.references[name] = reference(suite)
            made = max(runs[-1].run for runs in suite.results.values()) + 1
            if not (wanted <= made < limits.max_runs and suite.can_draw):
                return
            if (wanted := min(limits.max_runs, self._wanted(suite, limits, made))) <= made:
                return
            yield range(made, wanted)

    def _limits(self, name: str) -> Gates:
        return self._runner.models.config.gates.get(name, Gates())

    def _reference(self, suite: SuiteRun) -> Reference:
        runner, profile = self._runner, self._runner.models.profile_name
        reference = read_reference(baseline_path(self._baselines, profile, suite.name))
        try:
            rejudge(reference, suite, runner.examiners[suite.name], runner.routes[suite.name])
        except SetupError:
            raise
        except GigachadError as error:
            reference.fault = f"the baseline's answers could not be judged: {error}"
        return reference

    def _level(self, suite: SuiteRun) -> None:
        """It comes after the draws, so that the baseline's side is given as many runs."""
        if suite.has_rate_gates and suite.is_whole:
            margin = self._limits(suite.name).margin
            level(self.references[suite.name], suite, self._runner, margin)

    def _wanted(self, suite: SuiteRun, limits: Gates, made: int) -> int:
        """How many runs there should be in all."""
        old = self.references[suite.name].side
        if suite.is_noisy:
            return made + 1 + made // 4 if self._wants_more(suite, old, limits) else made
        if self._update or old is None or "pick" not in (old.policy, suite.plan.policy):
            return made
        # `pick` tries one chain a run, so only later runs meet the wound and the fallback.
        is_settled = all(r.resolved_by == "organ" and r.checked is not False for r in suite)
        return made if is_settled else old.run_count

    def _wants_more(self, suite: SuiteRun, old: Scores | None, limits: Gates) -> bool:
        new = scores_of(suite)
        if self._update:
            return (old is not None and new.run_count < old.run_count) or not _is_enough(
                new, limits
            )
        if old is None:
            return False
        if "pick" in (old.policy, new.policy) and new.run_count < min(_CHAINS, old.run_count):
            return True
        return any(_undecided(Comparison(old, new, limits.margin), limits))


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
