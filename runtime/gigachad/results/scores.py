"""A suite's results cut down to what a comparison needs. A baseline is one of these on file."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from gigachad.core.records import Result
from gigachad.core.settings import Policy
from gigachad.results.suite import SuiteRun, is_error, is_missing

FORMAT = 1
Outcome = Literal["organ", "shim", "wound", "fallback", "miss", "error", "missing"]
Count = Annotated[int, Meta(ge=0, le=2**53)]


class CaseScore(NamedTuple):
    """One task in one run."""

    organ_ok: bool
    outcome: Outcome
    calls: int
    tokens: int

    @property
    def ok(self) -> bool:
        return self.outcome in ("organ", "shim", "wound", "fallback")


class TaskScores(Struct, frozen=True):
    """Stored by column, so that a task reads well on one line."""

    content: str
    runs: Annotated[list[Count], Meta(min_length=1)]
    organ_ok: list[bool]
    outcome: list[Outcome]
    calls: list[Count]
    tokens: list[Count]

    def __post_init__(self) -> None:
        columns = (self.runs, self.organ_ok, self.outcome, self.calls, self.tokens)
        if {len(column) for column in columns} != {len(set(self.runs))}:
            raise ValueError("each list must have one entry for each distinct run")

    @classmethod
    def of(cls, content: str, cases: Mapping[int, CaseScore]) -> "TaskScores":
        runs = sorted(cases)
        return cls(content, runs, *map(list, zip(*(cases[run] for run in runs), strict=True)))

    @property
    def cases(self) -> dict[int, CaseScore]:
        cases = map(CaseScore, self.organ_ok, self.outcome, self.calls, self.tokens)
        return dict(zip(self.runs, cases, strict=True))


class Scores(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    suite: str
    model: str = ""
    policy: Policy
    fallback: bool
    seed: int
    repeatable: bool
    organ_repeatable: bool
    instruction_set: str
    recorded_answers: bool = False
    fingerprint: dict[str, str]
    seconds_per_case: Annotated[float, Meta(ge=0, le=1e9)]
    tasks: Annotated[dict[str, TaskScores], Meta(min_length=1)]

    @property
    def case_count(self) -> int:
        return sum(len(task.runs) for task in self.tasks.values())


def scores_of(suite: SuiteRun) -> Scores:
    latencies = [result.latency_ms for result in suite if not is_missing(result)]
    return Scores(
        suite=suite.name,
        model=_without_address(suite.model),
        policy=suite.plan.policy,
        fallback=suite.has_fallback,
        seed=suite.seed,
        repeatable=suite.fingerprint.repeatable,
        organ_repeatable=suite.fingerprint.organ_repeatable,
        instruction_set=suite.fingerprint.instruction_set,
        recorded_answers=suite.recorded_answers,
        fingerprint=suite.fingerprint.parts,
        seconds_per_case=round(sum(latencies) / max(1, len(latencies)) / 1000, 4),
        tasks={
            name: TaskScores.of(suite.tasks[name].content, {row.run: _case(row) for row in runs})
            for name, runs in suite.results.items()
        },
    )


def _without_address(spec: str) -> str:
    """A trace's path and a server's URL belong to one machine, and a baseline is committed."""
    kind = spec.partition(":")[0]
    return {"replay": kind, "openai": spec.partition("@")[0]}.get(kind, spec)


def _case(result: Result) -> CaseScore:
    outcome: Outcome = "miss"
    if result.ok:
        outcome = result.resolved_by or ("fallback" if result.used_fallback else "organ")
    elif is_error(result):
        outcome = "error"
    elif is_missing(result):
        outcome = "missing"
    tokens = result.prompt_tokens + result.completion_tokens
    return CaseScore(result.organ_ok, outcome, result.calls, tokens)
