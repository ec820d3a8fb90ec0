"""Every gate of a run, in order, and the update of its baselines."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gigachad.core.errors import GigachadError
from gigachad.core.records import Gate, Judgement
from gigachad.core.settings import Config, Gates
from gigachad.core.trace import Trace
from gigachad.results import baseline, gates, regressions
from gigachad.results.comparison import Comparison
from gigachad.results.scores import Scores, scores_of
from gigachad.results.suite import SuiteRun, is_error, is_missing, suites_of
from gigachad.results.wording import describe_changes, listed, plural

_UPDATE = "--gigachad-update"


@dataclass(frozen=True)
class Judge:
    trace: Trace
    config: Config
    baselines: Path
    update: bool
    baselines_given: bool
    command: str

    def judge(self, figures: dict[str, Any]) -> Judgement:
        """`figures` is the `suites` table of the summary."""
        found: list[Gate] = []
        comparisons = {}
        suites = suites_of(self.trace)
        for suite in suites:
            found += gates.error_gates(suite)
            if suite.plan.scored:
                scored, comparison = self._score(suite, figures[suite.name])
                found += scored
                if comparison:
                    comparisons[suite.name] = comparison.as_dict()
        found += gates.assert_gates(self.trace.checks)
        if scored_suites := [suite for suite in suites if suite.plan.scored]:
            found.append(gates.leak_gate(scored_suites))
        return Judgement(gates=found, comparisons=comparisons)

    def _score(
        self, suite: SuiteRun, figures: dict[str, Any]
    ) -> tuple[list[Gate], Comparison | None]:
        limits = self.config.gates.get(suite.name, Gates())
        new = scores_of(suite)
        old, fault = self._read(suite)
        comparison = Comparison(old, new, limits.margin) if old else None
        admin = [self._record(suite, old, new, fault, limits)] if self.update else []
        recorded = self.update and admin[0].status == "pass"
        if not recorded:
            admin.append(self._baseline_gate(suite, comparison, fault))
        relative: list[Gate] = []
        if comparison:
            admin.append(
                regressions.tasks_gate(suite, comparison, None if recorded else self._advice)
            )
            relative += regressions.cost_gates(comparison, limits)
        if not suite.plan.must_pass:
            relative[:0] = regressions.rate_gates(suite, new, comparison)
        if recorded:
            admin, relative = list(map(_accepted, admin)), list(map(_accepted, relative))
        absolute = list(gates.floor_gates(suite, figures, limits))
        if suite.plan.must_pass:
            absolute.insert(0, gates.must_pass_gate(suite, self.trace.checks))
        return [*admin, *_with_causes([*relative, *absolute], comparison)], comparison

    def _path(self, suite: SuiteRun) -> Path:
        return baseline.baseline_path(self.baselines, self.trace.header.profile, suite.name)

    def _shown_path(self, suite: SuiteRun) -> str:
        path, root = self._path(suite), self.config.root
        return str(path.relative_to(root) if path.is_relative_to(root) else path)

    def _read(self, suite: SuiteRun) -> tuple[Scores | None, str | None]:
        """The baseline, or what is wrong with it. Neither where there is none."""
        try:
            if not self._path(suite).exists():
                return None, None
            return baseline.read_baseline(self._path(suite)), None
        except (GigachadError, OSError) as error:
            return None, str(error)

    @property
    def _advice(self) -> str:
        """The command that records a baseline, without overwriting the profile's by accident."""
        words = [self.command] if self.update else [self.command, _UPDATE]
        trying_out = self.trace.header.overridden or "--gigachad-tasks" in self.command
        if trying_out and not self.baselines_given:
            words.append("--gigachad-baselines=DIR")
        return "record one with: " + " ".join(words)

    def _baseline_gate(
        self, suite: SuiteRun, comparison: Comparison | None, fault: str | None
    ) -> Gate:
        name, path = f"{suite.name}.baseline", self._shown_path(suite)
        if fault:
            return Gate(name, "fail", f"{fault}; restore the baseline, or {self._advice}")
        if comparison and comparison.shared:
            detail = f"compared with {path} on {plural(len(comparison.shared), 'task')}"
            if comparison.unpaired:
                detail += f"; new or changed, and not compared: {listed(comparison.unpaired, 10)}"
            return Gate(name, "pass", detail)
        lack = f"no baseline for these tasks in {path}" if comparison else f"no baseline at {path}"
        return Gate(name, "fail", f"{lack}; {self._advice}")

    def _record(
        self, suite: SuiteRun, old: Scores | None, new: Scores, fault: str | None, limits: Gates
    ) -> Gate:
        name, path = f"{suite.name}.update", self._shown_path(suite)
        what = f"{plural(len(new.tasks), 'task')} ({plural(new.case_count, 'result')})"
        detail = f"recorded {what} in {path}"
        try:
            self._check_update(suite, fault)
            if old and not suite.full:
                new, detail = (
                    baseline.merge(old, new),
                    f"merged a partial run of {what} into {path}",
                )
            elif old and old.case_count > new.case_count:
                detail += f", in place of {plural(old.case_count, 'result')}"
            if old and limits.max_time_growth is None:
                new = baseline.steadied(old, new)
            baseline.write_baseline(self._path(suite), new)
        except GigachadError as error:
            return Gate(name, "fail", f"update refused, {path} is untouched: {error}")
        return Gate(name, "pass", detail)

    def _check_update(self, suite: SuiteRun, fault: str | None) -> None:
        if self.trace.header.overridden and not self.baselines_given:
            raise GigachadError(
                f"the models differ from those of the profile {self.trace.header.profile!r};"
                " name another folder with --gigachad-baselines=DIR"
            )
        if any(is_error(result) or is_missing(result) for result in suite):
            raise GigachadError("errors and missing results are never recorded")
        if fault and not suite.full:
            raise GigachadError("a partial run cannot be merged into a file that cannot be read")


def _accepted(found: Gate) -> Gate:
    """An update accepts a difference from the old baseline, but still shows it."""
    if found.status != "fail":
        return found
    return Gate(found.name, "not_judged", f"accepted by the update: {found.detail}")


def _with_causes(found: list[Gate], comparison: Comparison | None) -> Iterator[Gate]:
    for each in found:
        if comparison and each.status == "fail":
            changes = describe_changes(comparison.changed)
            cause = f"changed: {changes}" if changes else "the fingerprint is unchanged"
            each = replace(each, detail=f"{each.detail}; {cause}")
        yield each
