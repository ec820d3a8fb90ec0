"""How well a scorer agrees with rows whose `output` someone has labelled in an `ok` column."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.probes.audit.sources import SuiteTasks
from gigachad.results.stats import wilson


class Agreement(Struct, frozen=True):
    suite: str
    scorer: str
    right: int
    """How many rows are labelled right."""
    wrong: int
    false_accepts: int
    false_rejects: int

    @property
    def rows(self) -> int:
        return self.right + self.wrong

    @property
    def rate(self) -> float:
        return 1 - (self.false_accepts + self.false_rejects) / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.rate, self.rows)

    @property
    def kappa(self) -> float | None:
        """Cohen's. None where labels and scorer only ever say one and the same thing."""
        accepted = self.right - self.false_rejects + self.false_accepts
        chance = (accepted * self.right + (self.rows - accepted) * self.wrong) / self.rows**2
        return None if chance == 1 else (self.rate - chance) / (1 - chance)


def agreements(
    suite: SuiteTasks, organ: Organ, left_out: set[str], *, models: bool
) -> Iterator[Agreement]:
    """Scorers that cannot be asked without `models` are added to `left_out`."""
    counts: defaultdict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for task in suite.tasks:
        if task.output is None or (label := _label(task)) is None:
            continue
        for scorer in suite.scoring.scorers(task)[1]:
            if models or not suite.scoring.uses_model(scorer):
                counts[scorer.name][label, scorer(task.output, task, organ).ok] += 1
            else:
                left_out.add(scorer.name)
    for name, seen in counts.items():
        accepts, rejects = seen[False, True], seen[True, False]
        right, wrong = seen[True, True] + rejects, seen[False, False] + accepts
        yield Agreement(suite.scoring.suite or "", name, right, wrong, accepts, rejects)


def _label(task: Task) -> bool | None:
    """A spreadsheet holds it as text."""
    cell = str(task.get("ok")).strip().lower()
    return {"true": True, "1": True, "false": False, "0": False}.get(cell)
