"""Harvesting (broken, reason, fixed) rows from traces."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gigachad.core.request import Message
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.trace import read_trace
from gigachad.core.verdict import Verdict
from gigachad.tools.history.cases import TracedCase, cases
from gigachad.tools.history.judging import Judge
from gigachad.tools.training.copies import CopyFinder
from gigachad.tools.training.scored import ScoredTasks
from gigachad.tools.training.targets import NoTarget, target_of

Format = Literal["repair", "answer", "preference"]
WRONG = Verdict(False, "rejected", "the answer is wrong")
"""Stands for a scorer's verdict, whose reason would give the key away."""
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Pair:
    task: Task
    suite: str
    task_id: str
    route: str
    prompt: list[Message]
    """What the organ was asked."""
    broken: str
    reason: str
    fixed: str
    fixed_by: str

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.task.input, self.broken, self.reason, self.fixed)

    def row(self, form: Format) -> dict[str, Any]:
        """TRL tells a row's type by its keys, so each format has only its own."""
        fixed = [_turn("assistant", self.fixed)]
        if form == "repair":
            system = [turn for turn in self.prompt if turn["role"] == "system"]
            request = (
                f"{self.prompt[-1]['content']}\n\nThis answer was rejected:\n{self.broken}\n\n"
                f"Reason: {self.reason}\n\nWrite the corrected answer."
            )
            chat = {"messages": [*system, _turn("user", request), *fixed]}
        elif form == "answer":
            chat = {"prompt": self.prompt, "completion": fixed}
        else:
            rejected = [_turn("assistant", self.broken)]
            chat = {"prompt": self.prompt, "chosen": fixed, "rejected": rejected}
        facts = ("broken", "reason", "fixed", "fixed_by", "route", "task_id")
        return chat | {name: getattr(self, name) for name in facts}


def _turn(role: str, content: str) -> Message:
    return {"role": role, "content": content}


class Harvest:
    """Every failed organ answer ends as a pair or as a count in `left_out`."""

    def __init__(
        self, paths: Iterable[Path], config: Config, form: Format, *, include_scored: bool = False
    ) -> None:
        self.left_out: Counter[str] = Counter()
        self.pairs: list[Pair] = []
        self._config, self._judge = config, Judge(config)
        scored, found = ScoredTasks(), []
        for trace in map(read_trace, paths):
            found += [pair for case in cases(trace) if (pair := self._pair(case))]
            for name, plan in trace.plans.items():
                if plan.scored:
                    scored.add(name, plan.tasks)
        if include_scored:
            scored = ScoredTasks()
        else:
            scored.add_declared(config)
        self._sift(found, form, scored)

    def _pair(self, case: TracedCase) -> Pair | None:
        first, result, task = case.node("organ"), case.result, case.task
        if first is None or first.verdict is None:
            return None
        if first.verdict.ok and (result is None or result.error or result.organ_ok):
            return None
        if task is None:
            self.left_out["the trace does not hold the task"] += 1
            return None
        try:
            fixed, fixed_by = self._fix(case, task)
        except NoTarget as cause:
            self.left_out[str(cause)] += 1
            return None
        return Pair(
            task=task,
            suite=first.suite,
            task_id=first.task_id,
            route=first.route,
            prompt=first.prompt or self._prompt(first.route, task),
            broken=first.output,
            reason=(WRONG if first.verdict.ok else first.verdict).reason,
            fixed=fixed,
            fixed_by=fixed_by,
        )

    def _fix(self, case: TracedCase, task: Task) -> tuple[str, str]:
        """A later stage's answer, or failing that the key."""
        result, cause = case.result, "never fixed"
        if result and not result.error and case.fix:
            if result.ok and not (result.leaks or case.failed_check):
                return result.final, case.fix.stage
            cause = "the fix failed the answer key or a check"
        if task.expected is None or task.route not in self._config.writing_routes:
            raise NoTarget(cause)
        organ, suite = self._config.route(task.route), case.nodes[0].suite
        return target_of(organ, task, suite, self._judge), "key"

    def _prompt(self, route: str, task: Task) -> list[Message]:
        """For a recorded answer, which comes without one."""
        organ = self._config.organs.get(route)
        return organ.request(task).messages if organ else [_turn("user", task.input)]

    def _sift(self, found: list[Pair], form: Format, scored: ScoredTasks) -> None:
        finder, judge = CopyFinder(scored.ids), self._judge
        seen = set()
        for pair in found:
            # One target a prompt: sampled fixes of one failure would outweigh other tasks.
            key = (pair.route, pair.task.input, None if form == "answer" else pair.broken)
            if pair.task.input in scored.ids:
                cause = "a task of a scored suite"
            elif key in seen:
                cause = "a duplicate"
            elif finder.find(pair.texts):
                cause = "a near copy of a scored task"
            elif any(map(_SURROGATE.search, pair.texts)):
                cause = "not valid Unicode, which training libraries cannot load"
            elif pair.route in judge.routes and not judge(
                pair.route, pair.fixed, pair.task, "stop", pair.suite
            ):
                cause = "the fix fails today's verifier"
            else:
                seen.add(key)
                self.pairs.append(pair)
                continue
            self.left_out[cause] += 1
