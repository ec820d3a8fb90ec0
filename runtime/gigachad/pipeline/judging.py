"""What an answer is worth: its check, and its scores where the task has a key."""

from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from gigachad.checks import check, check_fingerprint, has_versioned_check
from gigachad.core.digest import digest
from gigachad.core.organ import Organ
from gigachad.core.score import Score
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.tools import are_calls
from gigachad.core.verdict import Verdict
from gigachad.parsing.strict import decoded
from gigachad.scorers import Scorer


class Grade(NamedTuple):
    verdict: Verdict
    """The deciding scorer's word where there is one, and otherwise the check's."""
    checked: Verdict
    scores: dict[str, Score]
    deciding: Score | None

    @property
    def values(self) -> dict[str, float]:
        return {name: round(score.value, 6) for name, score in self.scores.items()}


class Examiner:
    """Judges one suite's answers, each once: greedy runs repeat, and code has to be run."""

    def __init__(self, config: Config, suite: str | None = None) -> None:
        self._config = config
        declared = config.suites[suite].scorers if suite in config.suites else ()
        self.declared = [Scorer(one, config.root) for one in declared]
        self._built_in = cache(Scorer)
        self._of_route: dict[str, list[Scorer]] = {}
        self._checks: dict[tuple[str, ...], Verdict] = {}
        self._grades: dict[tuple[str, ...], Grade] = {}

    def scorers(self, organ: Organ, task: Task) -> tuple[Scorer | None, list[Scorer]]:
        """The one that decides a pass, if any does, and all that apply."""
        if organ.name not in self._of_route:
            own = (Scorer(one, self._config.root) for one in organ.scorers)
            self._of_route[organ.name] = self.declared or list(own)
        chosen = self._of_route[organ.name]
        applying = [scorer for scorer in chosen if scorer.applies(task)]
        if applying and applying[0] is chosen[0]:
            return applying[0], applying
        names = scorers_of_key(task, is_json=organ.answer == "json", has_tools=bool(organ.tools))
        if organ.choose and task.expected is not None:
            names = ["accuracy"]
        by_key = [self._built_in(name) for name in names]
        return next(iter(by_key), None), by_key + applying

    def check(self, organ: Organ, output: str, task: Task, finish_reason: str = "stop") -> Verdict:
        key = _key(organ, output, task, finish_reason)
        if key not in self._checks:
            self._checks[key] = check(organ, output, task, finish_reason)
        return self._checks[key]

    def grade(
        self,
        organ: Organ,
        output: str,
        task: Task,
        finish_reason: str = "stop",
        checked: Verdict | None = None,
        likelihoods: tuple[float, ...] = (),
    ) -> Grade:
        """`checked` is the check's verdict, where it has been reached already.

        Scorers find the `likelihoods` of the task's choices as one more of its columns.
        """
        if checked is None:
            checked = self.check(organ, output, task, finish_reason)
        first, scorers = self.scorers(organ, task)
        if not scorers:
            return Grade(checked, checked, {}, None)
        key = (*_key(organ, output, task, finish_reason), *map(str, likelihoods))
        if key not in self._grades:
            if organ.choose:
                task = replace(task, extra=task.extra | {"likelihoods": list(likelihoods)})
            scores = {one.name: one(output, task, organ, finish_reason) for one in scorers}
            deciding = scores[first.name] if first else None
            self._grades[key] = Grade(_verdict(checked, deciding), checked, scores, deciding)
        return self._grades[key]

    def fingerprint(self, organ: Organ, tasks: list[Task]) -> dict[str, str]:
        parts = {f"{organ.name}.verifier": check_fingerprint(organ)}
        if scorers := self._used(organ, tasks):
            parts[f"{organ.name}.scorers"] = digest([(s.name, s.fingerprint) for s in scorers])
        return parts

    def is_versioned(self, organ: Organ, tasks: list[Task]) -> bool:
        """Whether the fingerprint is sure to change with the verdicts, whatever is imported."""
        return has_versioned_check(organ) and all(s.is_versioned for s in self._used(organ, tasks))

    def _used(self, organ: Organ, tasks: list[Task]) -> list[Scorer]:
        own = (task for task in tasks if task.route == organ.name)
        return list({scorer: None for task in own for scorer in self.scorers(organ, task)[1]})


def _key(organ: Organ, output: str, task: Task, finish_reason: str) -> tuple[str, ...]:
    """Within a suite an id tells tasks apart."""
    return organ.name, task.id or repr(task), output, finish_reason


def scorers_of_key(task: Task, *, is_json: bool, has_tools: bool = False) -> list[str]:
    if task.tests is not None:  # Beside tests, `expected` is a reference solution.
        return ["tests"]
    names = [] if task.facts is None else ["facts"]
    if task.assertions is not None:
        names.insert(0, "assertions")
    if task.expected is None:
        return names
    key, has_tools = decoded(task.expected), has_tools or bool(task.tools)
    if (key == [] and has_tools) or (are_calls(key) and (has_tools or not is_json)):
        names.insert(0, "tool_calls")
    elif "choices" in task.sent_columns and not is_json:
        names.insert(0, "choice")
    else:
        is_record = is_json or isinstance(task.expected, dict)
        names.insert(0, "fields" if is_record else "exact")
    return names


def _verdict(checked: Verdict, deciding: Score | None) -> Verdict:
    """Where both turn an answer down, the check's reason comes nearer to the cause."""
    if deciding is None or deciding.ok == checked.ok:
        return checked
    wrong = tuple(name for name, right in deciding.fields.items() if not right)
    return Verdict(deciding.ok, deciding.code, deciding.reason, wrong, checked.shape)
