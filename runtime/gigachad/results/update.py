"""Recording a run as its suite's baseline, unless that would lose the committed one."""

from collections.abc import Iterator
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.records import Gate
from gigachad.core.settings import Gates, Suite
from gigachad.results import baseline
from gigachad.results.reference import Reference
from gigachad.results.scores import Scores
from gigachad.results.suite import SuiteRun, is_error, is_missing
from gigachad.results.wording import listed, plural


def trial_settings(
    suite: SuiteRun, declared: Suite | None, old: Scores | None, new: Scores, limits: Gates
) -> Iterator[str]:
    """What makes this run an experiment, and no successor to the baseline."""
    if suite.overridden:
        yield "the models differ from those of the profile"
    if old is None:
        return
    if not suite.plan.own_tasks and new.fingerprint.get("tasks") != old.fingerprint.get("tasks"):
        yield "the tasks are from --gigachad-tasks"
    if declared and new.policy not in (declared.policy, old.policy):
        yield "the policy is from --gigachad-policy"
    if new.seed not in (0, old.seed):
        yield "the seed is from --gigachad-seed"
    least = min(old.run_count, limits.max_runs) if suite.is_noisy else old.run_count
    if suite.full and new.run_count < least:
        yield f"it has fewer runs than the baseline, which needs --gigachad-runs={old.run_count}"


def record(
    path: Path,
    suite: SuiteRun,
    reference: Reference,
    new: Scores,
    absolute: list[Gate],
    limits: Gates,
) -> str:
    """Says what it did. `absolute` are the run's gates that need no baseline."""
    old = reference.stored
    if any(is_error(result) or is_missing(result) for result in suite):
        raise GigachadError("errors and missing results are never recorded")
    if old is None and reference.fault and not suite.full:
        raise GigachadError("a partial run cannot be merged into a file that cannot be read")
    if old and (failed := [gate.name for gate in absolute if gate.status == "fail"]):
        raise GigachadError(f"this run fails {listed(failed)}; mend that, or change what it asks")
    what = f"{plural(len(new.tasks), 'task')} ({plural(new.case_count, 'result')})"
    detail = f"recorded {what} in"
    if old and not suite.full:
        new, detail = baseline.merge(old, new), f"merged a partial run of {what} into"
    elif old and old.case_count > new.case_count:
        detail = f"recorded {what}, in place of {plural(old.case_count, 'result')}, in"
    if old and limits.max_time_growth is None:
        new = baseline.steadied(old, new)
    baseline.write_baseline(path, new)
    return detail
