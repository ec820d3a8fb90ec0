"""A suite's results cut down to what a comparison needs. A baseline is one of these on file."""

from collections import defaultdict
from collections.abc import Mapping, Sized
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from gigachad.backends.registry import portable
from gigachad.core.records import Resolver, Result
from gigachad.core.settings import Policy, Share
from gigachad.results.suite import SuiteRun, is_error, is_missing

FORMAT = 2
Outcome = Literal["organ", "shim", "wound", "fallback", "miss", "error", "missing"]
Count = Annotated[int, Meta(ge=0, le=2**53)]


class Answer(Struct, frozen=True, omit_defaults=True, gc=False):
    by: Resolver
    text: str
    cut: bool = False
    """Whether it ran into the token limit."""
    likelihoods: tuple[float, ...] = ()

    @property
    def ending(self) -> str:
        return "length" if self.cut else "stop"


class CaseScore(NamedTuple):
    """One task in one run."""

    organ_ok: bool
    outcome: Outcome
    calls: int
    tokens: int
    checked: bool | None = None
    scores: Mapping[str, float] = {}
    first: Answer | None = None
    final: Answer | None = None

    @property
    def ok(self) -> bool:
        return self.outcome in ("organ", "shim", "wound", "fallback")


class TaskScores(Struct, frozen=True, omit_defaults=True):
    """Stored by column, so that a task reads well in a few lines. Format 1 ends at `tokens`."""

    content: str
    runs: Annotated[list[Count], Meta(min_length=1)]
    organ_ok: list[bool]
    outcome: list[Outcome]
    calls: list[Count]
    tokens: list[Count]
    input: str = ""
    checked: list[bool | None] = []
    scores: dict[str, list[Share]] = {}
    answers: list[Answer] = []
    """Each distinct one. `first` and `final` are places in this list."""
    first: list[Count | None] = []
    final: list[Count | None] = []

    def __post_init__(self) -> None:
        optional: list[Sized] = [one for one in (self.checked, self.first, self.final) if one]
        columns: tuple[Sized, ...] = (
            self.runs,
            self.organ_ok,
            self.outcome,
            self.calls,
            self.tokens,
            *optional,
        )
        if set(map(len, (*columns, *self.scores.values()))) != {len(set(self.runs))}:
            raise ValueError("each list must have one entry for each distinct run")
        if any(
            place is not None and place >= len(self.answers) for place in self.first + self.final
        ):
            raise ValueError("`first` and `final` must be places in `answers`")

    @classmethod
    def of(cls, content: str, text: str, by_run: Mapping[int, CaseScore]) -> "TaskScores":
        runs = sorted(by_run)
        cases = [by_run[run] for run in runs]
        given = dict.fromkeys(filter(None, (a for case in cases for a in (case.first, case.final))))
        places: dict[Answer | None, int] = {answer: place for place, answer in enumerate(given)}
        checked = [case.checked for case in cases]
        names = dict.fromkeys(name for case in cases for name in case.scores)
        return cls(
            content,
            runs,
            organ_ok=[case.organ_ok for case in cases],
            outcome=[case.outcome for case in cases],
            calls=[case.calls for case in cases],
            tokens=[case.tokens for case in cases],
            input=text,
            checked=[] if set(checked) == {None} else checked,
            scores={name: [case.scores.get(name, 0.0) for case in cases] for name in names},
            answers=list(given),
            first=[places.get(case.first) for case in cases] if given else [],
            final=[places.get(case.final) for case in cases] if given else [],
        )

    @property
    def cases(self) -> dict[int, CaseScore]:
        def answer(places: list[int | None], at: int) -> Answer | None:
            return None if not places or (place := places[at]) is None else self.answers[place]

        return {
            run: CaseScore(
                self.organ_ok[at],
                self.outcome[at],
                self.calls[at],
                self.tokens[at],
                self.checked[at] if self.checked else None,
                {name: values[at] for name, values in self.scores.items()},
                answer(self.first, at),
                answer(self.final, at),
            )
            for at, run in enumerate(self.runs)
        }


class Scores(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    suite: str
    model: str = ""
    policy: Policy
    fallback: bool
    seed: int
    repeatable: bool
    organ_repeatable: bool
    samples: bool = False
    """Whether an organ samples, which makes it noisy on any backend."""
    instruction_set: str
    recorded_answers: bool = False
    fingerprint: dict[str, str]
    recipe: dict[str, Any] = {}
    seconds_per_case: Annotated[float, Meta(ge=0, le=1e9)]
    tasks: Annotated[dict[str, TaskScores], Meta(min_length=1)]

    @property
    def case_count(self) -> int:
        return sum(len(task.runs) for task in self.tasks.values())

    @property
    def run_count(self) -> int:
        return max(len(task.runs) for task in self.tasks.values())

    @property
    def has_answers(self) -> bool:
        return any(task.answers for task in self.tasks.values())

    @property
    def distinct(self) -> list[list[CaseScore]]:
        """The cases of each distinct task. Copies under other ids are more runs of one task."""
        groups: dict[str, list[CaseScore]] = defaultdict(list)
        for task in self.tasks.values():
            groups[task.content] += task.cases.values()
        return list(groups.values())


def scores_of(suite: SuiteRun) -> Scores:
    latencies = [result.latency_ms for result in suite if not is_missing(result)]
    fingerprint, tasks = suite.fingerprint, suite.tasks
    return Scores(
        suite=suite.name,
        model=", ".join(map(portable, suite.models)),
        policy=suite.plan.policy,
        fallback=suite.has_fallback,
        seed=suite.seed,
        repeatable=fingerprint.repeatable,
        organ_repeatable=fingerprint.organ_repeatable,
        samples=fingerprint.samples or fingerprint.parts.get("sampling") == "sampled",
        instruction_set=fingerprint.instruction_set,
        recorded_answers=suite.recorded_answers,
        fingerprint=fingerprint.parts,
        recipe=fingerprint.recipe,
        seconds_per_case=round(sum(latencies) / max(1, len(latencies)) / 1000, 4),
        tasks={
            name: TaskScores.of(
                tasks[name].content, tasks[name].input, {row.run: _case(row) for row in runs}
            )
            for name, runs in suite.results.items()
        },
    )


def _case(result: Result) -> CaseScore:
    outcome: Outcome = "miss"
    if result.ok:
        outcome = result.resolved_by or ("fallback" if result.used_fallback else "organ")
    elif is_error(result):
        outcome = "error"
    elif is_missing(result):
        outcome = "missing"
    first = final = None
    if result.final_by and not is_error(result):
        final = Answer(
            result.final_by, result.final, result.code == "truncated", result.likelihoods
        )
        first = final if result.final_by == "organ" else None
        if result.organ_answer is not None:
            first = Answer("organ", result.organ_answer, result.organ_code == "truncated")
    tokens = result.prompt_tokens + result.completion_tokens
    return CaseScore(
        result.organ_ok, outcome, result.calls, tokens, result.checked, result.scores, first, final
    )
