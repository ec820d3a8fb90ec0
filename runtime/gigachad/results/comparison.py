"""Two results of one suite, paired task by task."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, to_builtins

from gigachad.results.paired import Pair, exact_rule, noisy_rule
from gigachad.results.scores import CaseScore, Scores
from gigachad.results.stats import difference_interval, mean

Cases = dict[int, CaseScore]
_PASSED: dict[str, Callable[[CaseScore], bool]] = {
    "organ_pass_rate": lambda case: case.organ_ok,
    "pass_rate": lambda case: case.ok,
    "wound_rate": lambda case: case.outcome == "wound",
}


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
    smallest_drop: float | None
    p_value: float | None


def rate_names(scores: Scores) -> tuple[str, str]:
    if scores.recorded_answers:
        return "pass_rate", "wound_rate"
    return "organ_pass_rate", "pass_rate"


def changed_parts(old: Scores, new: Scores) -> dict[str, tuple[str | None, str | None]]:
    """The parts of the fingerprint, and the settings, that differ: each with both values."""
    before, after = _parts(old), _parts(new)
    # The same weights under another name are no change; unverified ones are known by name alone.
    weights = {before.get("model.weights"), after.get("model.weights")}
    if len(weights) > 1 or "unverified" in weights:
        before["model"], after["model"] = old.model, new.model
    if old.organ_repeatable and new.organ_repeatable:
        before["instruction_set"] = old.instruction_set
        after["instruction_set"] = new.instruction_set
    return {
        name: (before.get(name), after.get(name))
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and (not _is_lazy_part(name) or (name in before and name in after))
    }


def _is_lazy_part(name: str) -> bool:
    """Whether a part exists only in a run that happened to load the fallback."""
    return name.startswith("fallback.") and name != "fallback.spec"


def _parts(scores: Scores) -> dict[str, str]:
    return scores.fingerprint | {
        "policy": scores.policy,
        "fallback": "on" if scores.fallback else "off",
        "seed": str(scores.seed),
    }


class Comparison:
    """With `any_setup`, rates are paired across policies and fallbacks, which no gate may do."""

    def __init__(self, old: Scores, new: Scores, margin: float, *, any_setup: bool = False) -> None:
        self.old, self.new, self.margin, self.any_setup = old, new, margin, any_setup
        self.changed = changed_parts(old, new)
        self.shared: dict[str, tuple[Cases, Cases]] = {
            name: (old.tasks[name].cases, task.cases)
            for name, task in new.tasks.items()
            if name in old.tasks and old.tasks[name].content == task.content
        }
        self.unpaired = [name for name in new.tasks if name not in self.shared]

    @property
    def obstacle(self) -> str | None:
        """Why nothing but the organ can be compared, if that is so."""
        if self.old.policy != self.new.policy:
            return f"the policy differs ({self.old.policy} -> {self.new.policy})"
        if self.old.fallback != self.new.fallback:
            return "only one side has a fallback"
        return None

    @cached_property
    def matched(self) -> dict[str, list[tuple[CaseScore, CaseScore]]]:
        """By task, the runs in which the whole pipeline did the same job on both sides."""
        return {name: _same_runs(*sides) for name, sides in self.shared.items()}

    @cached_property
    def rates(self) -> dict[str, RateChange | str]:
        """By name, how each rate moved, or why it cannot be compared."""
        return {name: self._rate(name) for name in rate_names(self.new)}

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
            "paired_tasks": len(self.shared),
            "unpaired_tasks": self.unpaired,
            "rates": {
                name: {"not_compared": change}
                if isinstance(change, str)
                else to_builtins(change) | {"interval": list(change.interval)}
                for name, change in self.rates.items()
            },
        }

    def _rate(self, name: str) -> RateChange | str:
        if not self.shared:
            return "no task has the same id and content on both sides"
        # The wound runs before any fallback, so only the policy can stand in its way.
        blocked = {"pass_rate": True, "wound_rate": "policy" in self.changed}.get(name, False)
        if blocked and self.obstacle and not self.any_setup:
            return self.obstacle
        exact = self._is_exact(name)
        passed = _PASSED[name]
        pairs = {
            task: Pair(sum(map(passed, old)), len(old), sum(map(passed, new)), len(new))
            for task, old, new in self._samples(name, exact)
            if old and new
        }
        if not pairs and name == "wound_rate":
            return "no task was left to the wound on both sides"
        if not pairs:
            return "the two sides have no run in common"
        finding = (exact_rule if exact else noisy_rule)(list(pairs.values()), self.margin)
        differences = [pair.new - pair.old for pair in pairs.values()]
        return RateChange(
            tasks=len(pairs),
            old_runs=max(pair.old_runs for pair in pairs.values()),
            new_runs=max(pair.new_runs for pair in pairs.values()),
            old=mean([pair.old for pair in pairs.values()]),
            new=mean([pair.new for pair in pairs.values()]),
            difference=round(mean(differences), 12) + 0.0,
            interval=difference_interval(differences),
            lost=[task for task, pair in pairs.items() if pair.new < pair.old],
            gained=[task for task, pair in pairs.items() if pair.new > pair.old],
            rule="exact" if exact else "noisy",
            margin=self.margin,
            **finding._asdict(),
        )

    def _is_exact(self, name: str) -> bool:
        old, new = self.old, self.new
        if (old.seed, old.instruction_set) != (new.seed, new.instruction_set):
            return False
        if name == "pass_rate":
            return old.repeatable and new.repeatable
        return old.organ_repeatable and new.organ_repeatable

    def _samples(
        self, name: str, exact: bool
    ) -> Iterator[tuple[str, list[CaseScore], list[CaseScore]]]:
        for task, (old, new) in self.shared.items():
            # Another run index is another seed: a fair sample of the organ, but no exact repeat.
            if name == "organ_pass_rate" and not exact:
                yield task, _arrivals(old), _arrivals(new)
                continue
            runs = self.matched[task]
            if name == "wound_rate":
                runs = [sides for sides in runs if all(map(_needs_wound, sides))]
            yield task, [before for before, _ in runs], [after for _, after in runs]


def _needs_wound(case: CaseScore) -> bool:
    """Asked or not: a wound that is switched off has failed these cases."""
    return case.outcome not in ("organ", "shim")


def _arrived(case: CaseScore) -> bool:
    return case.outcome != "missing"


def _arrivals(cases: Cases) -> list[CaseScore]:
    return list(filter(_arrived, cases.values()))


def _same_runs(old: Cases, new: Cases) -> list[tuple[CaseScore, CaseScore]]:
    """Runs are made from the first on, so the same index has the same runs before it."""
    runs = [run for run in new if run in old]
    return [(old[run], new[run]) for run in runs if _arrived(old[run]) and _arrived(new[run])]
