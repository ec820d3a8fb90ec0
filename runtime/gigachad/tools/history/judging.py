"""Today's verifiers, for stored outputs."""

from gigachad.checks import judge
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict


class Judge:
    """Judges each (task, output) once: greedy runs repeat, and code has to be run."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._verdicts: dict[tuple[str, str, str, bool], Verdict] = {}
        self.routes = frozenset(config.routes)

    def __call__(self, route: str, output: str, task: Task, finish_reason: str) -> Verdict:
        key = (route, task.content, output, finish_reason == "length")
        if key not in self._verdicts:
            self._verdicts[key] = judge(self._config.route(route), output, task, finish_reason)
        return self._verdicts[key]
