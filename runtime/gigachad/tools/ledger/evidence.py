"""What a JSON file of results says about how it was made."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from gigachad.backends.registry import declares
from gigachad.results.baseline import parse_scores, read_json
from gigachad.results.scores import CaseScore, Outcome, Scores
from gigachad.results.stats import estimate_by_task

_MODEL_KEYS = ("model", "models", "fallback", "spec")
_SURGERY_KEYS = ("killed", "sparsity", "perplexity")


@dataclass(frozen=True)
class Evidence:
    figures: Any
    """What a claim's paths point into."""
    suites: list[Scores]
    """The suites that the claim is about. A benchmark has none."""
    parts: dict[str, str]
    """A benchmark's own fingerprint, if it has one."""
    members: list[tuple[str, Any]]
    """Each key with its value, at any depth, of what describes the models."""

    def _values(self, names: tuple[str, ...]) -> Iterator[Any]:
        return (value for key, value in self.members if key.rpartition(".")[2] in names)

    @property
    def names_a_model(self) -> bool:
        return any(isinstance(value, str) for value in self._values(_MODEL_KEYS))

    @property
    def stand_ins(self) -> list[str]:
        specs = [value for value in self._values(_MODEL_KEYS) if isinstance(value, str)]
        stand_ins = [
            spec for joined in specs for spec in joined.split(", ") if declares(spec, "stand_in")
        ]
        recorded = {declares(spec, "recorded") for spec in stand_ins}
        found = {
            "scripted": False in recorded or (self.suites and any(self._values(("function",)))),
            "replayed": True in recorded or "replayed" in self._values(("weights",)),
            "stand-in": any(self._values(("stand_in",))),
        }
        return [kind for kind, present in found.items() if present]

    @property
    def is_surgery(self) -> bool:
        return any(self._values(("adapter", *_SURGERY_KEYS)))


def read_evidence(path: Path, paths: tuple[str, ...]) -> Evidence:
    stored = read_json(path)
    table = stored if isinstance(stored, dict) else {}
    if {"suite", "tasks", "fingerprint"} <= table.keys():
        suites = [parse_scores(stored, path)]
        stored = _baseline_figures(suites[0])
    elif every := _summary_scores(table, path):
        named = [s for s in every if any(p.startswith(f"suites.{s.suite}.") for p in paths)]
        suites = named or every
    else:
        parts = table.get("fingerprint")
        return Evidence(stored, [], parts if isinstance(parts, dict) else {}, _members(stored))
    models = [{"model": scores.model} | scores.fingerprint for scores in suites]
    return Evidence(stored, suites, {}, _members([*models, {"stand_in": table.get("stand_in")}]))


def _summary_scores(table: dict[str, Any], path: Path) -> list[Scores]:
    suites = table.get("suites")
    return [
        parse_scores(suite["scores"], path)
        for suite in (suites.values() if isinstance(suites, dict) else ())
        if isinstance(suite, dict) and "scores" in suite
    ]


def _members(value: Any) -> list[tuple[str, Any]]:
    members, pending = [], [("", value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)
        else:
            members.append((key, value))
    return members


def _baseline_figures(scores: Scores) -> dict[str, Any]:
    """A baseline stores cases alone. Its figures take the names that a summary gives them."""
    tasks = [task.cases for task in scores.tasks.values()]
    runs = sorted({run for cases in tasks for run in cases})
    return {
        "tasks": len(tasks),
        "seconds_per_case": scores.seconds_per_case,
        "pass_rate": estimate_by_task([c.ok for c in cases] for cases in scores.distinct),
        "organ_pass_rate": estimate_by_task(
            [c.organ_ok for c in cases] for cases in scores.distinct
        ),
        "runs": [_counts([cases[run] for cases in tasks if run in cases]) for run in runs],
    }


def _counts(cases: list[CaseScore]) -> dict[str, Any]:
    outcomes = Counter(case.outcome for case in cases)
    return {
        "passed": sum(case.ok for case in cases),
        "organ_passed": sum(case.organ_ok for case in cases),
        "checked": sum(bool(case.checked) for case in cases),
        "total": len(cases),
        "calls": sum(case.calls for case in cases),
        "tokens": sum(case.tokens for case in cases),
        "outcomes": {outcome: outcomes[outcome] for outcome in get_args(Outcome)},
    }
