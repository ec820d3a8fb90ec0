"""Every gate of a run, in order."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gigachad.core.errors import GigachadError
from gigachad.core.records import Gate, Judgement
from gigachad.core.settings import Config, Gates
from gigachad.core.trace import Trace
from gigachad.results import gates, regressions
from gigachad.results.baseline import baseline_path
from gigachad.results.comparison import Comparison
from gigachad.results.drift_gates import growth_gates, perplexity_gates
from gigachad.results.reference import Reference, read_reference
from gigachad.results.scores import Scores
from gigachad.results.suite import SuiteRun
from gigachad.results.update import record, runs_to_replace, trial_settings
from gigachad.results.wording import describe_changes, plural


@dataclass(frozen=True, kw_only=True)
class Judge:
    config: Config
    baselines: Path
    update: bool = False
    baselines_given: bool = False
    arguments: str = ""
    """This run's paths and options, less those that select tests, count runs or update."""
    runs: int = 1
    """As asked for."""
    references: Mapping[str, Reference] = field(default_factory=dict)
    """A suite that has none here is held to its baseline as it stands."""
    unsettled: Collection[str] = ()
    """The suites that were stopped before they had drawn their runs."""

    def judge(
        self, trace: Trace, suites: list[tuple[SuiteRun, Scores]], figures: dict[str, Any]
    ) -> Judgement:
        """`figures` is the `suites` table of the summary."""
        found: list[Gate] = []
        comparisons = {}
        for suite, scores in suites:
            found += gates.error_gates(suite)
            if suite.plan.scored:
                judged = _SuiteJudge(self, trace, suite, scores)
                found += judged.gates(figures[suite.name])
                if judged.comparison:
                    comparisons[suite.name] = judged.comparison.as_dict()
            elif self.config.gates.get(suite.name, Gates()) != Gates():
                cause = f"[gates.{suite.name}] holds nothing while the suite has scored = false"
                found.append(Gate(f"{suite.name}.scored", "fail", f"{cause}; remove one of them"))
        for name, plan in trace.plans.items():
            if not plan.tasks:
                found.append(
                    Gate(f"{name}.tasks", "fail", "no test of this suite graded an answer")
                )
        found += gates.assert_gates(trace.checks)
        if scored_suites := [suite for suite, _ in suites if suite.plan.scored]:
            found.append(gates.leak_gate(scored_suites))
        return Judgement(gates=found, comparisons=comparisons)


class _SuiteJudge:
    def __init__(self, judge: Judge, trace: Trace, suite: SuiteRun, new: Scores) -> None:
        self._judge, self._checks, self._suite, self._new = judge, trace.checks, suite, new
        self._limits = limits = judge.config.gates.get(suite.name, Gates())
        self._path = path = baseline_path(judge.baselines, trace.header.profile, suite.name)
        root = judge.config.root
        self._shown = str(path.relative_to(root) if path.is_relative_to(root) else path)
        self._reference = reference = judge.references.get(suite.name) or read_reference(path)
        self.comparison = Comparison(reference.side, new, limits.margin) if reference.side else None
        declared = judge.config.suites.get(suite.name)
        self._trial = list(trial_settings(suite, declared, reference))
        self._least_runs = runs_to_replace(suite, reference.stored, limits)
        self._draws_its_runs = suite.is_noisy and suite.can_draw

    def gates(self, figures: dict[str, Any]) -> list[Gate]:
        suite, comparison, limits = self._suite, self.comparison, self._limits
        absolute = [*gates.floor_gates(suite, figures, limits), *perplexity_gates(suite, limits)]
        if suite.plan.must_pass:
            absolute.insert(0, gates.must_pass_gate(suite, self._checks))
        admin = [self._update_gate(absolute)] if self._judge.update else []
        recorded = bool(admin) and admin[0].status == "pass"
        if not recorded:
            admin.append(self._baseline_gate())
        relative: list[Gate] = []
        if suite.has_rate_gates:
            relative += regressions.rate_gates(suite, self._new, comparison, limits)
        if comparison:
            advice = None if recorded else self._advice
            admin.append(regressions.tasks_gate(suite, comparison, advice))
            relative += regressions.cost_gates(comparison, limits)
        relative += growth_gates(suite, limits, self._why_no_drift(), self._advice)
        if recorded:
            admin, relative = list(map(_accepted, admin)), list(map(_accepted, relative))
        return [*admin, *self._with_causes([*relative, *absolute])]

    def _why_no_drift(self) -> str | None:
        """Each of these is green only by a recorded update: otherwise another gate is red."""
        if self._judge.update:
            return "an update does not ask the old baseline's model"
        return None if self._reference.stored else "there was no baseline to compare with"

    @property
    def _advice(self) -> str:
        """The command that records all of this suite and no other, and would not be refused."""
        judge, suite = self._judge, self._suite
        runs = max(judge.runs, 1 if self._draws_its_runs else self._least_runs)
        words = ["pytest", "-m", suite.name, judge.arguments]
        words += [f"--gigachad-runs={runs}" if runs > 1 else "", "--gigachad-update"]
        if self._trial and not judge.baselines_given:
            words.append("--gigachad-baselines=DIR")
        return "record one with: " + " ".join(filter(None, words))

    def _baseline_gate(self) -> Gate:
        name, path, comparison = f"{self._suite.name}.baseline", self._shown, self.comparison
        if fault := self._reference.fault or (comparison and _incomparable(comparison)):
            return Gate(name, "fail", f"{fault}; or, if that is meant, {self._advice}")
        if comparison and comparison.shared:
            compared = f"compared with {path} on {plural(len(comparison.shared), 'task')}"
            notes = [compared, *self._reference.notes, *self._upgrade_steps()]
            return Gate(name, "pass", "; ".join(notes))
        lack = f"no baseline for these tasks in {path}" if comparison else f"no baseline at {path}"
        return Gate(name, "fail", f"{lack}; {self._advice}")

    def _upgrade_steps(self) -> Iterator[str]:
        """Baselines that hold no recipe are from when suites repaired by default."""
        old, suite = self._reference.stored, self._suite.name
        if old and not old.recipe and (old.policy, self._new.policy) == ("escalate", "organ_only"):
            yield (
                "the default policy is now organ_only, and there is no default rescue floor. To go"
                f' on as before, add policy = "escalate" to [suites.{suite}] and rescue_floor = 0.3'
                f" to [gates.{suite}]; to measure the model alone, {self._advice}"
            )

    def _update_gate(self, absolute: list[Gate]) -> Gate:
        name, trial, least = f"{self._suite.name}.update", list(self._trial), self._least_runs
        if self._suite.full and self._suite.is_whole and self._new.run_count < least:
            trial.append(
                f"it has fewer runs than the baseline, which needs --gigachad-runs={least}"
            )
        try:
            if self._draws_its_runs and self._suite.name in self._judge.unsettled:
                raise GigachadError("the run was stopped before it had drawn runs enough")
            if trial and not self._judge.baselines_given:
                causes = ", and ".join(trial)
                raise GigachadError(
                    f"{causes}; to keep a trial, name a folder with --gigachad-baselines=DIR"
                )
            did = record(
                self._path, self._suite, self._reference, self._new, absolute, self._limits
            )
        except GigachadError as error:
            return Gate(name, "fail", f"update refused, {self._shown} is untouched: {error}")
        return Gate(name, "pass", f"{did} {self._shown}")

    def _with_causes(self, found: list[Gate]) -> Iterator[Gate]:
        for each in found:
            if self.comparison and each.status == "fail":
                changes = describe_changes(self.comparison.changed)
                cause = f"changed: {changes}" if changes else "the fingerprint is unchanged"
                each = replace(each, detail="; ".join([each.detail, cause, *self._upgrade_steps()]))
            yield each


def _incomparable(comparison: Comparison) -> str | None:
    for task, (old, new) in comparison.shared.items():
        if new and old.keys().isdisjoint(new):
            return f"the baseline holds none of the runs of {task} that were made"
    was = comparison.old.recorded_answers
    if was == comparison.new.recorded_answers:
        return None
    return (
        f"the baseline's first answers were {'recorded' if was else 'generated'}, and this run's"
        f" were not; set recorded_answers = {str(was).lower()} in [suites.{comparison.new.suite}]"
    )


def _accepted(found: Gate) -> Gate:
    """An update accepts a difference from the old baseline, but still shows it."""
    if found.status != "fail":
        return found
    return Gate(found.name, "not_judged", f"accepted by the update: {found.detail}")
