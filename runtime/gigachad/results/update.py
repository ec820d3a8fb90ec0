"""Recording a run as its suite's baseline, unless that would lose the committed one."""

from collections.abc import Iterator
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.records import Gate
from gigachad.core.settings import Gates, Suite
from gigachad.results import baseline
from gigachad.results.reference import Reference
from gigachad.results.scores import Scores
from gigachad.results.suite import SuiteRun
from gigachad.results.wording import listed, plural


def trial_settings(suite: SuiteRun, declared: Suite | None, reference: Reference) -> Iterator[str]:
    """What makes this run an experiment, and no successor to the baseline."""
    if suite.overridden:
        yield "the models differ from those of the profile"
    if not reference.is_on_file:
        return
    old, plan = reference.stored, suite.plan
    same_tasks = old and old.fingerprint.get("tasks") == suite.fingerprint.parts.get("tasks")
    if not (plan.own_tasks or same_tasks):
        yield "the tasks are from --gigachad-tasks"
    if declared and plan.policy not in (declared.policy, old and old.policy):
        yield "the policy is from --gigachad-policy"
    if suite.seed not in (0, old and old.seed):
        yield "the seed is from --gigachad-seed"


def runs_to_replace(suite: SuiteRun, old: Scores | None, limits: Gates) -> int:
    """The fewest runs that may succeed the baseline."""
    if old is None:
        return 1
    if suite.is_noisy:
        return min(old.run_count, limits.max_runs)
    # Runs that were drawn against noise are of no use once it is gone.
    was_noisy = old.samples or not old.repeatable
    return 1 if was_noisy and suite.plan.policy != "pick" else old.run_count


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
    if not suite.is_whole:
        raise GigachadError("errors and missing results are never recorded")
    if old is None and reference.is_on_file and not suite.full:
        raise GigachadError("a partial run cannot be merged into a file that cannot be read")
    failed = [gate.name for gate in absolute if gate.status == "fail"]
    if failed and reference.is_on_file:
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
