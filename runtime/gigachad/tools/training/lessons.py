"""What an organ or the wound is taught: the request that it is really sent, and a right answer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gigachad.checks import check
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.request import Request
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.trace import Trace
from gigachad.core.verdict import Verdict
from gigachad.pipeline.repair.brief import Brief
from gigachad.tools.history.cases import TracedCase, cases
from gigachad.tools.history.judging import Judge
from gigachad.tools.training.copies import CopyFinder
from gigachad.tools.training.overlap import find_overlaps
from gigachad.tools.training.pairs import WRONG
from gigachad.tools.training.scored import ScoredTasks
from gigachad.tools.training.targets import NoTarget, target_of


@dataclass(frozen=True)
class Lesson:
    source: Path
    task: Task
    request: Request
    answer: str


class Lessons:
    """Each row that is offered ends as a lesson or as a count in `left_out`."""

    def __init__(self, config: Config, pupil: Organ) -> None:
        self._config, self._pupil, self._judge = config, pupil, Judge(config)
        self._kept: dict[str, Lesson] = {}
        self._scored = ScoredTasks()
        self._scored.add_declared(config)
        self.left_out: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Lesson]:
        return iter(self._kept.values())

    def serves(self, route: str | None) -> bool:
        if self._pupil.helper:
            return route in self._config.writing_routes
        return route == self._pupil.name

    def add_tasks(self, source: Path, suite: str, tasks: list[Task]) -> None:
        for task in tasks:
            try:
                self._require_served(task)
                self._add(source, task, target_of(self._pupil, task, suite, self._judge))
            except NoTarget as cause:
                self.left_out[str(cause)] += 1

    def add_trace(self, source: Path, trace: Trace) -> None:
        for name, plan in trace.plans.items():
            if plan.scored:
                self._scored.add(name, plan.tasks)
        for case in cases(trace):
            try:
                self._add_case(source, case)
            except NoTarget as cause:
                self.left_out[str(cause)] += 1

    def _require_served(self, task: Task) -> None:
        if not self.serves(task.route):
            raise NoTarget("a task of another route")

    def _add_case(self, source: Path, case: TracedCase) -> None:
        task, result, first = case.task, case.result, case.node("organ")
        if task is None or result is None or result.error or first is None:
            raise NoTarget("a case that did not end in an answer of an organ")
        self._require_served(task)
        if self._pupil.helper and result.organ_ok and first.verdict:
            raise NoTarget("a right answer, which needs no repair")
        if result.ok and result.checked is not False and not (result.leaks or case.failed_check):
            answer = result.final
            if not self._judge(result.route, answer, task, "stop", result.suite):
                raise NoTarget("an answer that fails today's check or scorer")
        else:
            answer = target_of(self._config.route(result.route), task, result.suite, self._judge)
        self._add(source, task, answer, first.output, WRONG if first.verdict else first.verdict)

    def _add(
        self, source: Path, task: Task, answer: str, failed: str = "", why: Verdict | None = None
    ) -> None:
        route, seen = self._config.route(str(task.route)), task.without_key()
        request = route.request(seen)
        if self._pupil.helper:
            assert why is not None
            brief = Brief(self._pupil, route, seen, failed, partial(check, route, task=seen))
            request = brief.request(brief.keep_sound_fields(failed, why))
        if request.key in self._kept:
            raise NoTarget("a duplicate")
        self._kept[request.key] = Lesson(source, task, request, answer)

    def sift(self, *, drop_overlap: bool) -> None:
        """A model that has learnt a scored task has no meaningful score on it."""
        finder = CopyFinder(self._scored.ids)
        found = {
            key: copies[0].task
            for key, lesson in self._kept.items()
            if (copies := list(finder.find((lesson.task.input, lesson.answer))))
        }
        if found and not drop_overlap:
            key, copied = next(iter(found.items()))
            lesson, (suite, name) = self._kept[key], next(iter(self._scored.ids[copied].items()))
            raise GigachadError(
                f"{_place(lesson.source, copied, finder)}: {lesson.task.id} copies or nearly"
                f" copies {name} of the scored suite {suite} ({len(found):,} of"
                f" {len(self._kept):,} rows do so); remove them, or pass --drop-overlap"
            )
        for key in found:
            self.left_out["a copy or near copy of a scored task"] += 1
            del self._kept[key]


def _place(source: Path, copied: str, finder: CopyFinder) -> str:
    lines = [one.line for one in find_overlaps(source, finder) if one.task == copied]
    return f"{source}:{lines[0]}" if lines else str(source)
