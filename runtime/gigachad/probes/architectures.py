"""Is a small model with help better than a large one? The same tasks, answered five ways."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from msgspec.structs import replace
from tabulate import tabulate

from gigachad.backends.protocol import complete
from gigachad.checks import check
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.records import Chain, Plan
from gigachad.core.task import Task
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models
from gigachad.pipeline.runner import Runner
from gigachad.results.stats import estimate

SWARM, _SWARM_TEMPERATURE = 6, 0.7


class _Answer(NamedTuple):
    ok: bool
    tokens: int


class Architectures:
    """Every way generates for itself, and loading a model is left out of its time."""

    def __init__(self, models: Models, tasks: list[Task]) -> None:
        self._models = models
        self._tasks = [task for task in tasks if task.route in models.config.routes]
        if not self._tasks:
            raise GigachadError("no task has the route of an organ, so there is nothing to compare")
        self._routes = [
            (models.config.route(route), [task for task in self._tasks if task.route == route])
            for route in dict.fromkeys(str(task.route) for task in self._tasks)
        ]

    def measure(self) -> list[dict[str, Any]]:
        small, large = self._models.model_for, self._models.fallback
        ways: dict[str, Callable[[], list[_Answer]]] = {
            "small organs alone": lambda: self._without("organ_repair", "organ_7b"),
            "organs with rescue": lambda: self._without("organ_7b"),
            f"swarm of {SWARM} small samples": lambda: self._best_of(SWARM, small),
        }
        if large:
            ways["organs with fallback"] = lambda: self._without("organ_repair")
            ways["large model alone"] = lambda: self._best_of(1, lambda organ: large)
        for organ, [task, *_] in self._routes:
            for model in filter(None, (small(organ), large)):
                warm_up = replace(organ, max_tokens=1).request(task.without_key())
                complete(self._models.backend(model), [warm_up])
            for example in organ.examples[:1]:  # A verifier too has things to load.
                check(organ, example.text, Task(example.input))
        return [self._row(name, way) for name, way in ways.items()]

    def _row(self, name: str, way: Callable[[], list[_Answer]]) -> dict[str, Any]:
        started = time.perf_counter()
        answers = way()
        seconds = time.perf_counter() - started
        return estimate([answer.ok for answer in answers]) | {
            "architecture": name,
            "passed": sum(answer.ok for answer in answers),
            "tokens": sum(answer.tokens for answer in answers),
            "seconds": round(seconds, 2),
        }

    def _without(self, *chains: Chain) -> list[_Answer]:
        tasks = [replace(task, skip_chains=chains) for task in self._tasks]
        plan = Plan(
            suite="bench",
            policy="escalate",
            fallback="organ_7b" not in chains,
            tasks=tasks,
            runs={task.id: [0] for task in tasks},
        )
        with TemporaryDirectory() as folder:
            runner = Runner(self._models, [plan], Path(folder, TRACE_NAME))
            with closing(runner.writer):
                results = list(runner.results())
        for error in (result.error for result in results if result.error):
            raise BackendError(error)
        return [_Answer(result.ok, result.completion_tokens) for result in results]

    def _best_of(self, count: int, model_for: Callable[[Organ], Model]) -> list[_Answer]:
        """The verifier chooses without the answer key, which then scores its choice."""
        answers, examiner = [], Examiner(self._models.config)
        for organ, tasks in self._routes:
            asked = replace(organ, temperature=_SWARM_TEMPERATURE) if count > 1 else organ
            requests = [
                asked.request(task.without_key(), number * count + sample)
                for number, task in enumerate(tasks)
                for sample in range(count)
            ]
            completions = complete(self._models.backend(model_for(organ)), requests)
            for number, task in enumerate(tasks):
                samples = completions[number * count : (number + 1) * count]
                unkeyed = task.without_key()
                passing = (s for s in samples if check(organ, s.text, unkeyed, s.finish_reason))
                chosen = next(passing, samples[0])
                ok = examiner.grade(organ, chosen.text, task, chosen.finish_reason).verdict.ok
                answers.append(_Answer(ok, sum(s.completion_tokens or 0 for s in samples)))
        return answers

    @staticmethod
    def as_table(rows: list[dict[str, Any]]) -> str:
        cells = [
            [
                row["architecture"],
                f"{row['passed']}/{row['tasks']}",
                "{:.0%} to {:.0%}".format(*row["interval"]),
                f"{row['tokens']:,}" if row["tokens"] else "not reported",
                f"{row['seconds']:.1f}",
                f"{1000 * row['seconds'] / row['tasks']:,.0f}",
            ]
            for row in rows
        ]
        headers = [
            "architecture",
            "passed",
            "95% interval",
            "tokens written",
            "seconds",
            "ms a task",
        ]
        return tabulate(cells, headers, "github", disable_numparse=True)
