"""Finding traces, and reading one case by case."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.records import Node, Result, Stage
from gigachad.core.task import Task
from gigachad.core.trace import TRACE_NAME, CaseKey, Trace

_HEADER_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class TracedCase:
    """One task in one run."""

    task: Task | None
    """None where no plan holds the task."""
    nodes: list[Node]
    result: Result | None
    """None where the run was stopped first."""
    failed_check: bool

    def node(self, stage: Stage) -> Node | None:
        return next((node for node in reversed(self.nodes) if node.stage == stage), None)

    @property
    def fix(self) -> Node | None:
        """The later step whose answer was accepted, before the answer key was looked at."""
        later = (self.node("shim"), self.node("wound"), self.node("fallback"))
        return next((node for node in later if node is not None and node.verdict), None)


def cases(trace: Trace) -> Iterator[TracedCase]:
    tasks = {(name, task.id): task for name, plan in trace.plans.items() for task in plan.tasks}
    failed = {(check.suite, check.task, check.run) for check in trace.checks}
    nodes: dict[CaseKey, list[Node]] = defaultdict(list)
    for node in trace.nodes.values():
        nodes[node.suite, node.task, node.run].append(node)
    for key in dict.fromkeys([*trace.results, *nodes]):
        yield TracedCase(tasks.get(key[:2]), nodes[key], trace.results.get(key), key in failed)


def is_trace(path: Path) -> bool:
    """Whether the file opens as a trace does. The rest of it is not read."""
    try:
        with path.open("rb") as file:
            first = json.loads(file.read(_HEADER_BYTES).lstrip().partition(b"\n")[0])
    except OSError as error:
        raise GigachadError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and first.get("kind") == "header"


def find_traces(*places: Path) -> list[Path]:
    """The files given, and every trace at any depth under the folders given, each once."""
    found: dict[Path, Path] = {}
    for place in places:
        paths = [place]
        if place.is_dir():
            named = place.rglob("*.jsonl*")  # A trace that was set aside ends in a number.
            paths = [path for path in named if path.is_file() and is_trace(path)]
            if not paths:
                raise GigachadError(f"{place}: there is no trace in this folder or below it")
        for path in sorted(paths):
            found.setdefault(path.resolve(), path)
    return list(found.values())


def find_results(*places: Path) -> list[Path]:
    """Likewise, but a run's folder means its own trace, and not older ones set aside in it."""
    own = (place / TRACE_NAME if (place / TRACE_NAME).is_file() else place for place in places)
    return find_traces(*own)
