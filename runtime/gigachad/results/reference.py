"""The side that a run is held to: its baseline, judged as today's answers are."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from gigachad.core.bulk import in_bulk
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.pipeline.judging import Examiner, Grade
from gigachad.results.baseline import read_baseline
from gigachad.results.scores import Answer, CaseScore, Scores, TaskScores
from gigachad.results.suite import SuiteRun

_JUDGING_PARTS = (".verifier", ".scorers")
_ALL = "checks and scorers pass"


@dataclass
class Reference:
    stored: Scores | None = None
    """As on file. None where there is none, or it cannot be read."""
    side: Scores | None = None
    """What to compare with."""
    fault: str | None = None
    """Why the comparison shows nothing."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_on_file(self) -> bool:
        """Readable or not."""
        return self.stored is not None or self.fault is not None


@in_bulk()
def read_reference(path: Path) -> Reference:
    try:
        stored = read_baseline(path) if path.exists() else None
    except (GigachadError, OSError) as error:
        return Reference(fault=f"{error}; restore it")
    return Reference(stored, stored)


def rejudge(
    reference: Reference, suite: SuiteRun, examiner: Examiner, organs: dict[str, Organ]
) -> None:
    """Give the baseline's answers to today's checks and scorers, unless those are sure to agree."""
    old, parts = reference.side, suite.fingerprint.parts
    if old is None:
        return
    if not old.has_answers:
        reference.notes.append("it holds no answers, so a changed check could hide a loss")
        if examiner.declared:
            reference.fault = "the baseline holds no answers for the suite's scorers to score"
        return
    changed = [
        name
        for name in sorted(parts.keys() | old.fingerprint.keys())
        if name.endswith(_JUDGING_PARTS) and parts.get(name) != old.fingerprint.get(name)
    ]
    if not changed and all(examiner.is_versioned(o, suite.plan.tasks) for o in organs.values()):
        return
    reference.side = rejudged(old, suite, examiner, organs)
    note_rejudging(reference, suite)


def note_rejudging(reference: Reference, suite: SuiteRun) -> None:
    if reference.stored is None or reference.side is None:
        return
    before, after = (_passes(side, suite) for side in (reference.stored, reference.side))
    if before[_ALL] != after[_ALL]:
        reference.notes.append(
            f"today's checks and scorers pass {after[_ALL]} of its answers, not {before[_ALL]}"
        )
    # Both sides would fall to 0 alike, and no rate would show that a judge is broken.
    broken = [judge for judge, passes in after.items() if before[judge] and not passes]
    if broken:
        reference.fault = f"today's {broken[0]} none of the baseline's answers"


def rejudged(old: Scores, suite: SuiteRun, examiner: Examiner, organs: dict[str, Organ]) -> Scores:
    tasks = dict(old.tasks)
    for name in suite.results.keys() & tasks.keys():
        task, stored = suite.tasks[name], tasks[name]
        if stored.content == task.content and (organ := organs.get(task.route or "")):
            cases = {
                run: _rejudged_case(c, examiner, organ, task) for run, c in stored.cases.items()
            }
            tasks[name] = TaskScores.of(stored.content, stored.input, cases)
    return replace(old, tasks=tasks)


def _passes(scores: Scores, suite: SuiteRun) -> Counter[str]:
    """How many answers each judge passes, by the words that name it in a message."""
    passes = Counter({_ALL: 0})
    for name in suite.results.keys() & scores.tasks.keys():
        for case in scores.tasks[name].cases.values():
            passes[_ALL] += case.ok
            if case.checked is not None:
                passes["check passes"] += case.checked
            for scorer, value in case.scores.items():
                passes[f"scorer {scorer} passes"] += value > 0
    return passes


def _rejudged_case(case: CaseScore, examiner: Examiner, organ: Organ, task: Task) -> CaseScore:
    def grade(answer: Answer) -> Grade:
        return examiner.grade(organ, answer.text, task, answer.ending, None, answer.likelihoods)

    if case.final is None:
        return case
    final = grade(case.final)
    return case._replace(
        organ_ok=case.first is not None and grade(case.first).verdict.ok,
        outcome=case.final.by if final.verdict else "miss",
        checked=final.checked.ok if organ.has_check else None,
        scores=final.values,
    )
