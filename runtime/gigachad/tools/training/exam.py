"""Holding a new adapter to its base, on a scored suite and under `min_gain`."""

from contextlib import closing
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.organ import Organ
from gigachad.core.settings import Config, Gates, Policy
from gigachad.core.task import Task
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.models import Models
from gigachad.pipeline.planning import plan_suite
from gigachad.pipeline.runner import Runner
from gigachad.pipeline.suites import load_suite
from gigachad.probes.drift.gating import DriftProbe
from gigachad.probes.drift.meter import Meter
from gigachad.results.baseline import baseline_path, write_baseline
from gigachad.results.conclude import Conclusion, conclude
from gigachad.results.judge import Judge
from gigachad.results.scores import scores_of
from gigachad.results.settling import Settling
from gigachad.results.suite import is_error, suite_in
from gigachad.tools.training.pupil import Pupil

MIN_GAIN = 0.05


def scored_suite(config: Config, pupil: Organ, named: str | None) -> str:
    """By default, the one with the most tasks that could show the adapter's effect."""
    if named is not None and named not in config.suites:
        raise GigachadError(unknown("suite", named, config.suites))
    counts = {
        name: len(_tasks(config, pupil, name))
        for name, suite in config.suites.items()
        if named in (None, name) and suite.scored and suite.tasks
    }
    if not any(counts.values()):
        what = "no scored suite" if named is None else f"{named} is no scored suite that"
        raise GigachadError(
            f"{what} {'repairs answers' if pupil.helper else f'asks {pupil.name}'}, so the adapter"
            " could not be compared with its base; declare one, or pass --no-compare"
        )
    return max(counts, key=counts.__getitem__)


def _tasks(config: Config, pupil: Organ, name: str) -> list[Task]:
    suite, tasks = config.suites[name], load_suite(config, name)
    if pupil.helper:
        return tasks if suite.policy != "organ_only" and config.repair.wound else []
    asked = (task for task in tasks if not suite.recorded_answers or task.output is None)
    return [task for task in asked if task.route == pupil.name]


def examine(
    pupil: Pupil, name: str, adapter: Path, min_gain: float | None, out: Path
) -> Conclusion:
    """Nothing after the trained stage runs on either side, as it would hide the difference."""
    limits = pupil.config.gates.get(name, Gates())
    least = min_gain or limits.min_gain or MIN_GAIN
    limits = Gates(margin=limits.margin, max_runs=limits.max_runs, min_gain=least)
    tasks, baselines = _tasks(pupil.config, pupil.organ, name), out / "base"
    policy: Policy = "escalate" if pupil.organ.helper else "organ_only"

    def runner_for(config: Config, adapters: dict[str, str], folder: Path) -> Runner:
        overrides = replace(pupil.overrides, fallback="none", adapters=adapters)
        models = Models(replace(config, gates={name: limits}), overrides)
        plan = plan_suite(models, name, tasks, {task.id: 1 for task in tasks}, policy=policy)
        return Runner(models, [plan], folder / TRACE_NAME, reuse=True)

    with closing(base := runner_for(pupil.untrained, {}, baselines)):
        _settle(base, baselines, update=True)
        suite = suite_in(base.writer.trace, name)
        for result in filter(is_error, suite):
            raise GigachadError(f"the base could not run {result.task}: {result.reason}")
        write_baseline(baseline_path(baselines, base.models.profile_name, name), scores_of(suite))
    with closing(trained := runner_for(pupil.config, {pupil.organ.name: str(adapter)}, out)):
        references = _settle(trained, baselines, update=False).references
        judge = Judge(config=trained.models.config, baselines=baselines, references=references)
        conclusion = conclude(trained.writer.trace, judge)
        trained.writer.write(conclusion.judgement)
    return conclusion


def _settle(runner: Runner, baselines: Path, *, update: bool) -> Settling:
    probe = DriftProbe(runner, Meter(runner.models.backend, Event()))
    settling = Settling(runner, baselines, probe, update=update)
    for _ in settling.results():
        pass
    return settling
