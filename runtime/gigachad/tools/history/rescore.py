"""Old verdicts against today's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from gigachad.core.settings import Config
from gigachad.core.verdict import Verdict
from gigachad.tools.history.judging import Judge
from gigachad.tools.history.stored import ANSWERS, Stored, Unjudged


@dataclass
class Tally:
    """One kind of answer on one route. Each task weighs the same, however often it was run."""

    outputs: Counter[str] = field(default_factory=Counter)
    old_passes: Counter[str] = field(default_factory=Counter)
    new_passes: Counter[str] = field(default_factory=Counter)

    def add(self, task: str, old: bool, new: bool) -> None:
        self.outputs[task] += 1
        self.old_passes[task] += old
        self.new_passes[task] += new

    @property
    def old(self) -> Fraction:
        return self._rate(self.old_passes)

    @property
    def new(self) -> Fraction:
        return self._rate(self.new_passes)

    def _rate(self, passes: Counter[str]) -> Fraction:
        shares = (Fraction(passes[task], runs) for task, runs in self.outputs.items())
        return sum(shares, Fraction()) / len(self.outputs)


@dataclass(frozen=True)
class Rescoring:
    tallies: dict[tuple[str, str], Tally]
    """By route and kind of answer, in the order to show them."""
    flips: list[tuple[Stored, Verdict]]
    """Each distinct output whose verdict changed."""
    settled: int
    unjudged: Counter[str]


def rescore(answers: Iterable[Stored | Unjudged], config: Config) -> Rescoring:
    judge = Judge(config)
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    flips: dict[tuple[str, str, str], tuple[Stored, Verdict]] = {}
    unjudged: Counter[str] = Counter()
    settled = 0
    for stored in answers:
        if isinstance(stored, Unjudged):
            unjudged[stored.cause] += 1
            continue
        task, ok = stored.task, stored.ok
        if stored.settled:
            settled += 1
        else:
            verdict = judge(
                stored.route,
                stored.output,
                task,
                stored.finish_reason,
                stored.suite,
                stored.likelihoods,
            )
            ok = verdict.ok
            if ok != stored.ok:
                flips.setdefault((stored.route, task.input, stored.output), (stored, verdict))
        tallies[stored.route, stored.answer].add(task.input, stored.ok, ok)
    order = sorted(tallies, key=lambda key: (key[0], ANSWERS.index(key[1])))
    return Rescoring({key: tallies[key] for key in order}, [*flips.values()], settled, unjudged)
