"""Baseline files: reading them, writing them, and merging a partial run into one."""

import json
from collections import Counter
from math import isclose
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gigachad.backends.registry import portable
from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text, write_text
from gigachad.results.changes import changed_parts
from gigachad.results.scores import FORMAT, Scores, TaskScores
from gigachad.results.wording import describe_changes


def baseline_path(folder: Path, profile: str, suite: str) -> Path:
    return folder / profile / f"{suite}.json"


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise GigachadError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise GigachadError(f"{path}: not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A merge that kept both sides of a conflict must not silently keep the later one."""
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice")
    return table


def parse_scores(stored: object, path: Path) -> Scores:
    if isinstance(stored, dict) and stored.get("format", 1) not in range(1, FORMAT + 1):
        raise GigachadError(
            f"{path}: format {stored['format']!r}, but this version reads up to format {FORMAT};"
            " upgrade pytest-gigachad"
        )
    try:
        return _migrated(msgspec.convert(stored, Scores))
    except (msgspec.ValidationError, UnicodeError) as error:
        raise GigachadError(f"{path}: not a gigachad baseline or summary: {error}") from None


def _migrated(scores: Scores) -> Scores:
    """Format 1 lacks the answers and the recipe, and may hold the address of a fallback."""
    if scores.format == FORMAT:
        return scores
    parts = dict(scores.fingerprint)
    if "fallback.spec" in parts:
        parts["fallback.spec"] = portable(parts["fallback.spec"])
    samples = parts.get("sampling") == "sampled"
    return replace(scores, format=FORMAT, fingerprint=parts, samples=samples)


def read_baseline(path: Path) -> Scores:
    """A summary's scores may hold results that never came. A baseline's would lower the bar."""
    scores = parse_scores(read_json(path), path)
    for name, task in scores.tasks.items():
        if not {"error", "missing"}.isdisjoint(task.outcome):
            raise GigachadError(f"{path}: {name} has an error or a gap in place of an outcome")
    return scores


def write_baseline(path: Path, scores: Scores) -> None:
    """Each task's figures, each answer and each setting has a line of its own, for diffs."""
    table = msgspec.to_builtins(scores)
    tasks = [
        f"    {_dump(name)}: {_task(task)}" for name, task in sorted(table.pop("tasks").items())
    ]
    # Only the top level is sorted: the order of a schema's keys steers a model.
    table["fingerprint"] = dict(sorted(table["fingerprint"].items()))
    head = json.dumps(dict(sorted(table.items())), ensure_ascii=False, indent=2).removesuffix("\n}")
    write_text(path, head + ',\n  "tasks": {\n' + ",\n".join(tasks) + "\n  }\n}\n")


def _task(task: dict[str, Any]) -> str:
    text, answers = task.pop("input", ""), task.pop("answers", ())
    lines = "".join(f"{',' * bool(at)}\n        {_dump(one)}" for at, one in enumerate(answers))
    return f'{_dump(task)[:-1]},\n      "input": {_dump(text)}, "answers": [{lines}]}}'


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def merge(old: Scores, new: Scores) -> Scores:
    """Lay a partial run over a baseline. Tasks that it did not run stay as they are."""
    tasks = old.tasks | {
        name: _merge_runs(old.tasks.get(name), task) for name, task in new.tasks.items()
    }
    total = sum(len(task.runs) for task in tasks.values())
    kept = total - new.case_count
    if not kept:
        return new
    # Each task carries a hash of its own, so a different list of tasks mixes nothing.
    changed = {name: pair for name, pair in changed_parts(old, new).items() if name != "tasks"}
    if changed:
        raise GigachadError(
            f"merging this partial run would mix fingerprints ({describe_changes(changed)});"
            " update from a run of every task"
        )
    seconds = (old.seconds_per_case * kept + new.seconds_per_case * new.case_count) / total
    return replace(
        new,
        tasks=tasks,
        fingerprint=old.fingerprint | new.fingerprint,
        repeatable=old.repeatable and new.repeatable,
        seconds_per_case=round(seconds, 4),
    )


def _merge_runs(old: TaskScores | None, new: TaskScores) -> TaskScores:
    """A task keeps its other runs, unless those just made show them to be out of date."""
    if old is None or old.content != new.content:
        return new
    before, after = old.cases, new.cases
    for run in before.keys() & after.keys():
        if (before[run].organ_ok, before[run].outcome) != (after[run].organ_ok, after[run].outcome):
            return new
    return TaskScores.of(new.content, new.input, before | after)


def steadied(old: Scores, new: Scores) -> Scores:
    """The old baseline where the new one differs only by jitter in time, to spare a diff."""
    alike = isclose(old.seconds_per_case, new.seconds_per_case, rel_tol=0.1, abs_tol=0.01)
    return old if alike and replace(new, seconds_per_case=old.seconds_per_case) == old else new
