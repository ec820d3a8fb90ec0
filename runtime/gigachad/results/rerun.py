"""Running a baseline's side again, where its answers hold only for another processor or seed."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from gigachad.backends.protocol import UNVERIFIED
from gigachad.checks import has_versioned_check
from gigachad.core.errors import GigachadError
from gigachad.core.progress import progress
from gigachad.core.records import ANY_PROCESSOR
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.recipe import models_of
from gigachad.pipeline.runner import Runner
from gigachad.results.changes import changed_parts
from gigachad.results.comparison import Comparison
from gigachad.results.paired import is_beyond_rounding
from gigachad.results.reference import Reference, rejudged
from gigachad.results.scores import Scores, scores_of
from gigachad.results.suite import SuiteRun, suites_of
from gigachad.results.wording import listed

_CONDITIONS = ("instruction_set", "seed")


def level(reference: Reference, suite: SuiteRun, runner: Runner, margin: float) -> None:
    """Make the reference what the baseline's setup gives here."""
    old = reference.side
    if old is None or not (conditions := list(other_conditions(old, suite))):
        return
    new, note = scores_of(suite), f"it was recorded with {' and '.join(conditions)}"
    try:
        if any(old.fingerprint[n] == UNVERIFIED for n in old.fingerprint if n.endswith(".weights")):
            raise GigachadError("its model is known only by name")
        if _check_has_moved(reference.stored or old, suite, runner):
            raise GigachadError("the check that steered it now judges its answers otherwise")
        ran = bool(_steering_changes(old, new))
        side = _run_again(old, suite, runner) if ran else new
    except GigachadError as error:
        reference.notes.append(f"{note}, and cannot be run again here ({error})")
        return
    reference.notes.append(
        f"{note}, so its side was run again here" if ran else f"{note}, and nothing else differs"
    )
    moved = Comparison(old, side, margin)
    tasks = {name: task for name, task in side.tasks.items() if name not in moved.unpaired}
    reference.side = replace(old, tasks=old.tasks | tasks)
    for name, rate in moved.gated.items():
        if (pairs := list(moved.pairs(rate).values())) and is_beyond_rounding(pairs, margin):
            reference.fault = f"the baseline's own setup has a far lower {name} here than on file"


def other_conditions(old: Scores, suite: SuiteRun) -> Iterator[str]:
    """Between noisy results, another processor or seed is only more of the same noise."""
    new = suite.fingerprint
    if old.samples or new.samples or not (old.organ_repeatable and new.organ_repeatable):
        return
    processors = {old.instruction_set, new.instruction_set}
    if len(processors) > 1 and ANY_PROCESSOR not in processors:
        yield f"another processor ({old.instruction_set})"
    if old.seed != suite.seed and old.policy != "organ_only":  # The wound samples.
        yield f"another seed ({old.seed})"


def _steering_changes(old: Scores, new: Scores) -> list[str]:
    """What would make a model write something else for a task that both sides have."""
    aside = (".scorers", ".verifier") if old.policy == "organ_only" else (".scorers",)
    changed = changed_parts(old, new).keys() - {"tasks", *_CONDITIONS}
    return sorted(name for name in changed if not name.endswith(aside))


def _check_has_moved(old: Scores, suite: SuiteRun, runner: Runner) -> bool:
    """No fingerprint shows a change in what a verifier imports, but its verdicts may."""
    if old.policy == "organ_only":
        return False
    examiner, organs = runner.examiners[suite.name], runner.routes[suite.name]
    for name in suite.results.keys() & old.tasks.keys():
        task, stored = suite.tasks[name], old.tasks[name]
        organ = organs.get(task.route or "")
        if not organ or has_versioned_check(organ) or stored.content != task.content:
            continue
        for case in stored.cases.values():
            # A first answer that is not the final one had failed the check.
            for answer, passed in ({case.first: False} | {case.final: case.checked}).items():
                if answer and examiner.check(organ, answer.text, task, answer.ending).ok != passed:
                    return True
    return False


def _run_again(old: Scores, suite: SuiteRun, runner: Runner) -> Scores:
    if not old.recipe:
        raise GigachadError("it holds no recipe")
    models = models_of(old.recipe, runner.models.config, suite.name)
    models.open = runner.models.backend
    shared = [task for task in suite.plan.tasks if task.id in old.tasks]
    tasks = [task for task in shared if task.content == old.tasks[task.id].content]
    plan = replace(
        suite.plan,
        policy=old.policy,
        fallback=old.fallback and models.fallback is not None,
        tasks=tasks,
        runs={task.id: suite.plan.runs[task.id] for task in tasks if task.id in suite.results},
    )
    if not plan.runs:
        raise GigachadError("it shares no task with this run")
    progress.show(f"{suite.name}: running the baseline's side on this machine", always=True)
    with TemporaryDirectory() as folder:
        again = Runner(
            models, [plan], Path(folder, TRACE_NAME), seed=suite.seed, cancel=runner.cancel
        )
        with closing(again.writer):
            _require_the_same(old, again)
            for result in again.results():
                if result.error:
                    raise GigachadError(result.error)
    if runner.cancel.is_set():
        raise GigachadError("the run was stopped")
    side = _require_the_same(old, again)
    return rejudged(side, suite, runner.examiners[suite.name], runner.routes[suite.name])


def _require_the_same(old: Scores, again: Runner) -> Scores:
    """Checked again at the end, when the fallback's weights are known too."""
    side = scores_of(suites_of(again.writer.trace)[0])
    if changed := _steering_changes(old, side):
        raise GigachadError(f"these are no longer as they were: {listed(changed)}")
    return side
