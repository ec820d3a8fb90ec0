"""One request through the pipeline, as `gigachad run` sends it."""

import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import msgspec

from gigachad.config import load_config
from gigachad.core.choices import Choices
from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.folders import state_folder
from gigachad.core.organ import Organ
from gigachad.core.progress import progress
from gigachad.core.records import Fingerprint, Line, Plan
from gigachad.core.task import Task, task_id
from gigachad.core.trace import TRACE_NAME
from gigachad.pipeline.conductance import ColdConductances, Conductances
from gigachad.pipeline.dispatch import dispatch
from gigachad.pipeline.kept_models import kept
from gigachad.pipeline.model_files import files_stamp
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.planning import require_likelihoods
from gigachad.pipeline.runner import Runner


def run(
    text: str,
    route: str | None = None,
    *,
    choices: Sequence[str] = (),
    profile: str | None = None,
    model: str | None = None,
    fallback: str | None = None,
    seed: int = 0,
    retry: bool = False,
    probe: bool = False,
) -> dict[str, Any]:
    """Answer `text` and return the envelope.

    Without a `route` it is dispatched. `retry` tries chains that have kept failing. `probe` asks
    the route's organ alone, and leaves the conductance store as it is. `choices` are for a route
    that chooses among them.
    """
    started = time.perf_counter()
    _check_input(text)
    config = load_config()
    models = Models(config, Overrides(profile=profile, model=model, fallback=fallback))
    if (
        probe
        and (organ := config.organs.get(route or ""))
        and (organ.helper or organ.fallback_only)
    ):
        raise GigachadError(f"the organ {route!r} never answers alone, so it cannot be probed")
    has_fallback = models.fallback is not None and not probe
    chosen = dispatch(config, text, route, allow_chat=has_fallback)
    task = _task(text, chosen.route, config.organs.get(chosen.route), choices)
    plan = Plan(
        suite="run",
        policy="organ_only" if probe else "escalate",
        fallback=has_fallback,
        tasks=[task],
        runs={task.id: [0]},
        scored=False,
    )
    require_likelihoods(models, plan)
    try:
        # Traces hold whole prompts, so they are private.
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise GigachadError(f"cannot write to {state_folder()}: {error.strerror}") from None
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
    path = state_folder() / "traces" / name / TRACE_NAME
    store = (lambda *_: ColdConductances()) if probe else partial(_stored, models)
    with kept(models):
        runner = Runner(models, [plan], path, seed=seed, retry=retry, store=store)
        with closing(runner.writer):
            [result] = runner.results()
    progress.clear()
    trace = runner.writer.trace
    return {
        "task_id": result.task_id,
        "route": result.route,
        "reason": chosen.reason,
        "ok": result.ok,
        "verifier": {"ok": result.ok, "code": result.code, "reason": result.reason},
        "latency_ms": round((time.perf_counter() - started) * 1000, 1),
        "dag": _as_json(trace.nodes.values()),
        "choices": _as_json(trace.choices.values()),
        "final": result.final,
        "organs_used": list(result.organs_used),
        "used_7b_fallback": result.used_fallback,
        "resolved_by": result.resolved_by,
        "failures": result.failures,
        "leaks": list(result.leaks),
        "error": result.error,
        "trace": str(path),
    }


def _task(text: str, route: str, organ: Organ | None, choices: Sequence[str]) -> Task:
    if not (organ and organ.choose):
        if choices:
            raise GigachadError(f"the route {route} writes its answer, and takes no choices")
        return Task(text, task_id(text), route)
    if not choices:
        raise GigachadError(f"the route {route} needs two or more choices: give each with --choice")
    task = Task(text, task_id(text), route, extra={"choices": Choices(choices).texts})
    organ.user_turn(task)
    return task


def _check_input(text: object) -> None:
    if not isinstance(text, str):
        raise GigachadError(f"the input must be text, not {type(text).__name__}")
    if not text.strip():
        raise GigachadError("the input is empty")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise GigachadError(f"the input is not UTF-8, at character {error.start + 1}") from None


def _as_json(lines: Iterable[Line]) -> Any:
    """Lists in place of tuples, so that Python and the command line give equal envelopes."""
    return json.loads(json.dumps(msgspec.to_builtins(list(lines))))


def _stored(models: Models, fingerprint: Fingerprint, route: str, name: str) -> Conductances:
    from gigachad.pipeline.conductance_store import STORE_NAME, StoredConductances

    # The fingerprint has only the fallback's name, since most requests never open it.
    stamp = models.fallback and files_stamp(models.fallback)
    key = digest([fingerprint.parts, stamp] if stamp else fingerprint.parts)
    return StoredConductances(state_folder() / STORE_NAME, key, route, name)
