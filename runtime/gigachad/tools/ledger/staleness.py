"""Whether evidence is still about this project, told without loading a model."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from gigachad.core.records import Plan
from gigachad.core.settings import Config, Policy
from gigachad.core.task import Task
from gigachad.pipeline.fingerprint import declared_parts
from gigachad.pipeline.planning import organs_of
from gigachad.results.scores import Scores

_ORGAN_PARTS = (".prompt", ".decoding", ".verifier", ".candidates", "repair.version")


def routes_in(parts: Mapping[str, str]) -> list[str]:
    return [name.removesuffix(".verifier") for name in parts if name.endswith(".verifier")]


def organ_fingerprint(config: Config, routes: Iterable[str]) -> dict[str, str]:
    """Store this as `fingerprint` in a benchmark's JSON, and the ledger notices its going stale."""
    parts = _todays_parts(config, routes, "", "escalate", [])
    return {name: text for name, text in parts.items() if name.endswith(_ORGAN_PARTS)}


def stale_benchmark_parts(config: Config, stored: Mapping[str, str]) -> list[str]:
    """A benchmark may keep only the parts that it rests on."""
    named = {name.rpartition(".")[0] for name in stored}
    today = organ_fingerprint(config, (route for route in config.routes if route in named))
    return [
        name for name in stored if name.endswith(_ORGAN_PARTS) and stored[name] != today.get(name)
    ]


def stale_suite_parts(config: Config, scores: Scores, tasks: list[Task] | None) -> list[str]:
    """With no `tasks`, everything but the tasks is compared."""
    stored, suite = scores.fingerprint, scores.suite
    today = _todays_parts(config, _declared(config, stored), suite, scores.policy, tasks or [])
    compared = _ORGAN_PARTS if tasks is None else (*_ORGAN_PARTS, ".scorers", "tasks")
    names = sorted(name for name in stored.keys() | today.keys() if name.endswith(compared))
    stale = [name for name in names if stored.get(name) != today.get(name)]
    if tasks is not None and "tasks" not in stale:
        # A partial update brings the fingerprint up to date, but not the tasks that it skipped.
        contents = {task.id: task.content for task in tasks}
        if any(task.content != contents.get(name) for name, task in scores.tasks.items()):
            stale.append("tasks")
    return stale


def _declared(config: Config, parts: Mapping[str, str]) -> list[str]:
    return [route for route in routes_in(parts) if route in config.routes]


def _todays_parts(
    config: Config, routes: Iterable[str], suite: str, policy: Policy, tasks: list[Task]
) -> dict[str, str]:
    rows = [*tasks, *(Task("", route=route) for route in routes)]
    plan = Plan(suite=suite, policy=policy, fallback=False, tasks=tasks, runs={})
    organs = organs_of(config, replace(plan, tasks=rows))
    return declared_parts(config, plan, list(organs.values()))
