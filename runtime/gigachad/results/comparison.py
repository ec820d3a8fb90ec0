"""Two results of one suite, paired task by task."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, to_builtins

from gigachad.results.changes import changed_parts
from gigachad.results.edits import edits_between
from gigachad.results.paired import Noise, Pair, judge_loss
from gigachad.results.rates import SCORE_PREFIX, Rate, rates_of
from gigachad.results.scores import CaseScore, Scores
from gigachad.results.stats import difference_interval, mean

Cases = dict[tuple[str, int], CaseScore]
"""By id and run, since copies of a task under other ids count as more runs of it."""
_FEW_TASKS = 2
"""What a rate over some of the tasks may lose, where the whole suite may lose more."""


class RateChange(Struct, frozen=True, kw_only=True):
    tasks: int
    old_runs: int
    new_runs: int
    old: float
    new: float
    difference: float
    interval: tuple[float, float]
    lost: list[str]
    gained: list[str]
    rule: Literal["exact", "noisy"]
    margin: float
    worse: bool
    error: float
    decided: bool


def _standing(case: CaseScore) -> tuple[float, ...]:
    unaided = case.ok and case.outcome != "fallback"
    return case.ok, case.organ_ok, unaided, bool(case.checked), sum(case.scores.values())


class Comparison:
    def __init__(self, old: Scores, new: Scores, margin: float) -> None:
        self.old, self.new, self.margin = old, new, margin
        self.changed = changed_parts(old, new)
        self.shared: dict[str, tuple[Cases, Cases]] = {}
        """By the first id of each distinct task."""
        self.unpaired: list[str] = []
        first_ids: dict[str, str] = {}
        for name, task in new.tasks.items():
            if name not in old.tasks or old.tasks[name].content != task.content:
                self.unpaired.append(name)
                continue
            sides = self.shared.setdefault(first_ids.setdefault(task.content, name), ({}, {}))
            for side, cases in zip(sides, (old.tasks[name].cases, task.cases), strict=True):
                side |= {(name, run): c for run, c in cases.items() if c.outcome != "missing"}

    @cached_property
    def matched(self) -> dict[str, list[tuple[CaseScore, CaseScore]]]:
        """Runs are made from the first on, so the same index has the same runs before it."""
        return {
            name: [(old[run], new[run]) for run in new if run in old]
            for name, (old, new) in self.shared.items()
        }

    @cached_property
    def rates(self) -> dict[str, RateChange | str]:
        """By name, how each rate moved, or why there is nothing to compare."""
        return {name: self._change(rate) for name, rate in self.gated.items()}

    @cached_property
    def gated(self) -> dict[str, Rate]:
        """A score that only repeats the pass rate is left out, as is one that a side lacks."""
        cases = [c for sides in self.shared.values() for side in sides for c in side.values()]
        rates, had = rates_of(self.new), rates_of(self.old)
        return {
            name: rate
            for name, rate in rates.items()
            if (name in had or not (name == "checked_rate" or name.startswith(SCORE_PREFIX)))
            and not (
                name.startswith(SCORE_PREFIX) and all(rate.value(c) in (c.ok, None) for c in cases)
            )
        }

    def flipped(self) -> tuple[list[str], list[str]]:
        """The tasks lost and gained by any rate. A task that lost by one is never a gain."""
        changes = [change for change in self.rates.values() if isinstance(change, RateChange)]
        lost = {name for change in changes for name in change.lost}
        gained = {name for change in changes for name in change.gained} - lost
        return sorted(lost), sorted(gained)

    def as_dict(self) -> dict[str, Any]:
        lost, gained = self.flipped()
        return {
            "lost": lost,
            "gained": gained,
            "changed": list(self.changed),
            "changed_values": {name: list(values) for name, values in self.changed.items()},
            "edits": edits_between(self.old, self.new, self.changed),
            "regressions": {task: self._regression(task) for task in lost},
            "paired_tasks": len(self.shared),
            "unpaired_tasks": self.unpaired,
            "rates": {
                name: {"not_compared": change}
                if isinstance(change, str)
                else to_builtins(change) | {"interval": list(change.interval)}
                for name, change in self.rates.items()
            },
        }

    def _regression(self, task: str) -> dict[str, Any]:
        """A run in which the task did worse, and what the baseline had answered."""
        old, new = self.shared[task]
        best = max(old.values(), key=_standing)
        own = [key for key in new if key[0] == task] or list(new)
        worse = (key for key in own if _standing(old.get(key, best)) > _standing(new[key]))
        key = next(worse, None) or min(own, key=lambda key: _standing(new[key]))
        was, now = max(old.get(key, best), best, key=_standing), new[key]
        is_first = was.organ_ok and now.ok and not now.organ_ok
        answer = was.first if is_first else was.final
        shown = {"run": key[1], "first": is_first, "outcome": was.outcome}
        return shown | {"answer": answer and answer.text}

    def noise(self, rate: Rate) -> Noise:
        """A sampling organ that repeats every answer of the baseline has nothing more to show."""
        sides = (self.old, self.new)
        repeats = [side.organ_repeatable if rate.of_organ else side.repeatable for side in sides]
        if all(repeats) and self._is_repeat:
            return Noise(old=False, new=False)
        return Noise(*(side.samples or not same for side, same in zip(sides, repeats, strict=True)))

    @cached_property
    def _is_repeat(self) -> bool:
        runs = (sides for task in self.matched.values() for sides in task)
        return not self.changed and all(old == new for old, new in runs)

    def is_paired_by_run(self, rate: Rate) -> bool:
        """What a chain does in a run depends on the runs before it."""
        alone = rate.of_organ or self.old.policy == self.new.policy == "organ_only"
        return not (alone and any(self.noise(rate)))

    def pairs(self, rate: Rate) -> dict[str, Pair]:
        found = {}
        for task, *sides in self._samples(self.is_paired_by_run(rate)):
            if rate.needs is None or all(any(map(rate.needs, side)) for side in sides):
                old, new = ([v for v in map(rate.value, side) if v is not None] for side in sides)
                if old and new:
                    found[task] = Pair(old, new)
        return found

    def margin_over(self, tasks: int) -> float:
        """On a few of the suite's tasks, the suite's margin would be less than one of them."""
        allowed = min(self.margin * len(self.shared), max(self.margin * tasks, _FEW_TASKS))
        return self.margin if tasks == len(self.shared) else allowed / tasks

    def _samples(self, by_run: bool) -> Iterator[tuple[str, list[CaseScore], list[CaseScore]]]:
        for task, (old, new) in self.shared.items():
            if by_run:
                runs = self.matched[task]
                yield task, [before for before, _ in runs], [after for _, after in runs]
            else:
                yield task, list(old.values()), list(new.values())

    def _change(self, rate: Rate) -> RateChange | str:
        if not self.shared:
            return "no task has the same id and content on both sides"
        if not (pairs := self.pairs(rate)):
            return "no task needed it on both sides" if rate.needs else "no run is on both sides"
        margin, noise = self.margin_over(len(pairs)), self.noise(rate)
        gains = {task: pair.gain for task, pair in pairs.items()}
        old_runs, new_runs = (
            max(len({run for _, run in self.shared[task][side]}) for task in pairs)
            for side in (0, 1)
        )
        if self.is_paired_by_run(rate):
            old_runs = new_runs = min(old_runs, new_runs)
        return RateChange(
            tasks=len(pairs),
            old_runs=old_runs,
            new_runs=new_runs,
            old=mean([mean(pair.old) for pair in pairs.values()]),
            new=mean([mean(pair.new) for pair in pairs.values()]),
            difference=round(mean(list(gains.values())), 12) + 0.0,
            interval=difference_interval(list(gains.values())),
            lost=[task for task, gain in gains.items() if gain < 0],
            gained=[task for task, gain in gains.items() if gain > 0],
            rule="noisy" if any(noise) else "exact",
            margin=margin,
            **judge_loss(list(pairs.values()), margin, noise)._asdict(),
        )
