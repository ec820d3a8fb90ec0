"""Is a small model with help better than a large one? The same tasks, answered several ways."""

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
from gigachad.core.request import Completion
from gigachad.core.task import Task
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models
from gigachad.pipeline.runner import Runner
from gigachad.results.stats import estimate

SWARM, BEST_OF, _TEMPERATURE = 6, 8, 0.7


class _Answer(NamedTuple):
    task: Task
    text: str
    finish_reason: str
    tokens: int


class Architectures:
    """Every way generates for itself, and loading and scoring are left out of its time."""

    def __init__(self, models: Models, tasks: list[Task]) -> None:
        self._models = models
        self._tasks = [task for task in tasks if task.route in models.config.writing_routes]
        if not self._tasks:
            raise GigachadError("no task has the route of an organ that writes: nothing to compare")
        self._routes = [
            (models.config.route(route), [task for task in self._tasks if task.route == route])
            for route in dict.fromkeys(str(task.route) for task in self._tasks)
        ]

    def measure(self) -> list[dict[str, Any]]:
        small, large = self._models.model_for, self._models.fallback
        ways: dict[str, Callable[[], list[_Answer]]] = {
            "small organs alone": lambda: self._without("organ_repair", "organ_7b"),
            "organs with rescue": lambda: self._without("organ_7b"),
            "one small sample": lambda: self._sampled(small, 1),
            f"best of {BEST_OF} small samples": lambda: self._sampled(small, *[1] * BEST_OF),
            f"swarm of {SWARM} small samples": lambda: self._sampled(small, SWARM),
        }
        if large:
            ways["organs with fallback"] = lambda: self._without("organ_repair")
            ways["large model alone"] = lambda: self._sampled(
                lambda organ: large, 1, as_declared=True
            )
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
        config = self._models.config
        examiner = Examiner(config)
        grades = [
            examiner.grade(config.route(str(task.route)), text, task, finish_reason)
            for task, text, finish_reason, _ in answers
        ]
        return estimate([grade.verdict.ok for grade in grades]) | {
            "architecture": name,
            "checked": sum(grade.checked.ok for grade in grades),
            "passed": sum(grade.verdict.ok for grade in grades),
            "tokens": sum(answer.tokens for answer in answers),
            "seconds": round(seconds, 2),
        }

    def _without(self, *chains: Chain) -> list[_Answer]:
        tasks = [replace(task.without_key(), skip_chains=chains) for task in self._tasks]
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
        keyed = {task.id: task for task in self._tasks}
        return [
            _Answer(
                keyed[one.task],
                one.final,
                "length" if one.code == "truncated" else "stop",
                one.completion_tokens,
            )
            for one in results
        ]

    def _sampled(
        self, model_for: Callable[[Organ], Model], *rounds: int, as_declared: bool = False
    ) -> list[_Answer]:
        """The plain prompt, so many times a round, until the check passes one. It sees no key."""
        answers = []
        for organ, tasks in self._routes:
            asked = organ if as_declared else replace(organ, temperature=_TEMPERATURE)
            drawn: list[list[Completion]] = [[] for _ in tasks]
            chosen: dict[int, Completion] = {}
            for count in rounds:
                left = [n for n in range(len(tasks)) if n not in chosen]
                draws = [(n, len(drawn[n]) + sample) for n in left for sample in range(count)]
                requests = [
                    asked.request(tasks[n].without_key(), n * BEST_OF + d) for n, d in draws
                ]
                replies = complete(self._models.backend(model_for(organ)), requests) if left else []
                for (n, _), reply in zip(draws, replies, strict=True):
                    drawn[n].append(reply)
                    if n not in chosen and check(organ, reply.text, tasks[n], reply.finish_reason):
                        chosen[n] = reply
            for n, (task, samples) in enumerate(zip(tasks, drawn, strict=True)):
                best = chosen.get(n, samples[0])
                tokens = sum(sample.completion_tokens or 0 for sample in samples)
                answers.append(_Answer(task, best.text, best.finish_reason, tokens))
        return answers

    @staticmethod
    def as_table(rows: list[dict[str, Any]]) -> str:
        cells = [
            [
                row["architecture"],
                f"{row['checked']}/{row['tasks']}",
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
            "checked",
            "passed",
            "95% interval",
            "tokens written",
            "seconds",
            "ms a task",
        ]
        return tabulate(cells, headers, "github", disable_numparse=True)
