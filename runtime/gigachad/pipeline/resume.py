"""What to do about a trace that is already where a run will write."""

from itertools import count
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.records import Fingerprint, Header, Plan
from gigachad.core.trace import Trace, read_trace
from gigachad.pipeline.fingerprint import has_fallback_parts, with_fallback
from gigachad.pipeline.models import Models


def set_aside(path: Path) -> None:
    """An earlier trace may have taken hours, so a new run never overwrites it."""
    names = (path.with_name(f"{path.name}.{number}") for number in count(1))
    try:
        if path.is_file():
            path.rename(next(name for name in names if not name.exists()))
    except OSError as error:
        raise GigachadError(f"cannot write {path}: {error.strerror}") from None


def unfinished_trace(path: Path) -> Trace | None:
    """A finished run is not resumed: its answers say nothing about the model as it is now."""
    try:
        with path.open("rb") as file:
            started = file.readline().endswith(b"\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise GigachadError(f"cannot resume {path}: {error.strerror}") from None
    trace = read_trace(path) if started else None
    return None if trace is None or _is_finished(trace) else trace


def _is_finished(trace: Trace) -> bool:
    results = (
        trace.results.get((suite, task, run))
        for suite, plan in trace.plans.items()
        for task, runs in plan.runs.items()
        for run in runs
    )
    return trace.judgement is not None and all(result and not result.error for result in results)


def check_resumable(
    earlier: Trace,
    header: Header,
    plans: list[Plan],
    fingerprints: dict[str, Fingerprint],
    models: Models,
) -> None:
    """Where the earlier run had loaded the fallback, `fingerprints` gains its parts too."""
    settings = ("profile", "seed", "fallback")
    changed = {name for name in settings if getattr(earlier.header, name) != getattr(header, name)}
    for plan in plans:
        if plan.suite in earlier.plans and earlier.plans[plan.suite].policy != plan.policy:
            changed.add("policy")
        if before := earlier.fingerprints.get(plan.suite):
            now = fingerprints[plan.suite]
            if has_fallback_parts(before) and plan.fallback:
                now = fingerprints[plan.suite] = with_fallback(now, models)
            changed |= {name for name, _ in now.parts.items() ^ before.parts.items()}
            if before.instruction_set != now.instruction_set:
                changed.add("instruction set")
            if before.models != now.models:
                changed.add("model")
    if changed:
        raise GigachadError(
            f"cannot resume: the fingerprint has changed ({', '.join(sorted(changed))});"
            " undo that, or start afresh without --gigachad-resume"
        )
