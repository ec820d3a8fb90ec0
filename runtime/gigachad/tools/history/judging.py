"""Today's checks and scorers, for stored outputs."""

from functools import cache, partial

from msgspec.structs import replace

from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.pipeline.judging import Examiner


class Judge:
    def __init__(self, config: Config) -> None:
        self._config, self._examiner = config, cache(partial(Examiner, config))
        self.routes = frozenset(config.routes)

    def __call__(
        self,
        route: str,
        output: str,
        task: Task,
        finish_reason: str,
        suite: str | None,
        likelihoods: tuple[float, ...] = (),
    ) -> Verdict:
        """By the suite's scorers, or with no `suite` by the check alone."""
        organ, task = self._config.route(route), replace(task, id="")  # Traces may share ids.
        if suite is None:
            return self._examiner(None).check(organ, output, task, finish_reason)
        return (
            self._examiner(suite)
            .grade(organ, output, task, finish_reason, None, likelihoods)
            .verdict
        )
