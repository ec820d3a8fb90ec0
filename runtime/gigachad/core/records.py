"""The lines of a trace. Each is a JSON object whose `kind` names its class."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from gigachad.core.divergence import Divergence
from gigachad.core.request import Completion, FinishReason, Message
from gigachad.core.settings import Policy
from gigachad.core.task import CHAINS as CHAINS
from gigachad.core.task import Chain as Chain
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict

FORMAT = 2
ANY_PROCESSOR = "any"
CALLS = "tests."
"""Starts the parts of a fingerprint that depend on which ordinary tests ran."""
Resolver = Literal["organ", "shim", "wound", "fallback"]
Stage = Literal["organ", "shim", "critic", "draft", "wound", "fallback", "call"]


class Line(Struct, frozen=True, kw_only=True, gc=False, tag_field="kind", tag=str.lower):
    pass


class Header(Line, frozen=True, kw_only=True):
    format: int = FORMAT
    time: str
    version: str
    profile: str
    model: str
    """The models of the organs that were asked."""
    fallback: str | None
    seed: int
    overridden: bool = False
    """Whether a model, fallback model, adapter or precision differs from the profile's."""
    organs: tuple[str, ...] = ()
    """Every declared organ, fired or not."""


class Plan(Line, frozen=True, kw_only=True):
    """What a suite set out to do, so that a result that never arrived is noticed."""

    suite: str
    policy: Policy
    fallback: bool
    tasks: list[Task]
    """Every task of the suite, selected or not, with its route filled in."""
    runs: dict[str, list[int]]
    """By task id, the selected run indices. A task that is absent makes this a partial run."""
    must_pass: bool = False
    scored: bool = True
    known_failures: tuple[str, ...] = ()
    recorded_answers: bool = False
    slices: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    """The ids of ordinary tests that were left out, whose tasks are therefore not known."""
    reading: str = ""
    """Which columns of the task file were used, and how many tasks have a key."""
    ordinary: bool = False
    """Its tasks are ordinary tests, which only pytest can ask or score again."""
    own_tasks: bool = True
    """False where the command line gave other tasks."""


class Draw(Line, frozen=True, kw_only=True):
    """More runs were planned, of every selected task, because the model is noisy."""

    suite: str
    runs: Annotated[int, Meta(ge=1, le=1000)]
    """How many there are to be in all."""


class Fingerprint(Line, frozen=True, kw_only=True):
    """What decides a suite's results. A later line adds `fallback.*` parts once it has loaded."""

    suite: str
    parts: dict[str, str]
    """Such as `model.weights`, `model.precision`, `ORGAN.prompt`, `ORGAN.verifier` and `tasks`."""
    repeatable: bool
    """Whether every model that the suite may ask is exactly repeatable."""
    organ_repeatable: bool
    """The same, for the organs' models alone."""
    instruction_set: str
    models: tuple[str, ...] = ()
    """The specs of the models that answer first."""
    samples: bool = False
    """Whether any organ samples."""
    can_draw: bool = True
    recipe: dict[str, Any] = {}
    """The organs and models, whole, from which the suite can be run again."""


class CaseLine(Line, frozen=True, kw_only=True):
    suite: str
    task: str
    """The task's id in its file."""
    run: int


class Choice(CaseLine, frozen=True, kw_only=True):
    id: str
    task_id: str
    route: str
    selected_chain: Chain | None
    """None where the task is out of reach."""
    candidate_conductances: dict[str, float]


class Node(CaseLine, frozen=True, kw_only=True):
    """One step. `shim` and `wound` steps call no model: a `wound` step holds the chosen `draft`."""

    id: str
    parents: tuple[str, ...]
    task_id: str
    route: str
    organ: str
    stage: Stage
    time: str
    model: str | None = None
    """The spec of the model that was asked, if one was."""
    request: str | None = None
    """A hash of the whole request."""
    prompt: list[Message] = []
    tools: list[dict[str, Any]] = []
    output: str
    finish_reason: FinishReason = "stop"
    likelihoods: tuple[float, ...] = ()
    """Of the task's `choices`, where the organ chose among them."""
    verdict: Verdict | None = None
    """Reached without the answer key. None for a critic's diagnosis and for an error."""
    error: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency_ms: float = 0.0
    reused: bool = False
    chain: Chain | None = None
    food: int = 0
    poison: int = 0
    conductance_before: float = 0.0
    conductance_after: float = 0.0

    @property
    def completion(self) -> Completion:
        return Completion(
            self.output,
            self.finish_reason,
            self.prompt_tokens,
            self.completion_tokens,
            self.latency_ms,
            self.reused,
            self.error,
            likelihoods=self.likelihoods or None,
        )


class Result(CaseLine, frozen=True, kw_only=True):
    """How one task ended in one run. `ok` is "right" if it is `keyed`, and else "checked"."""

    task_id: str
    route: str
    ok: bool
    code: str
    reason: str
    final: str
    organ_ok: bool = False
    organ_code: str = ""
    keyed: bool = False
    """Whether a scorer decided `ok`."""
    checked: bool | None = None
    """Whether the final answer passed the organ's check. None where the organ has none."""
    scores: dict[str, float] = {}
    """By scorer, from 0 to 1."""
    label: str | None = None
    """The class that the final answer names, where a scorer reads one."""
    likelihoods: tuple[float, ...] = ()
    organ_answer: str | None = None
    """The organ's own answer, where it is not the final one."""
    final_by: Resolver | None = None
    """The stage that wrote the final answer, right or not."""
    model: str | None = None
    """The spec of the model that wrote the final answer."""
    shape: bool | None = None
    organ_shape: bool | None = None
    selected_chain: Chain | None = None
    """The chain picked or, when escalating, the last one tried. None where out of reach."""
    out_of_reach: bool = False
    resolved_by: Resolver | None = None
    repair_attempted: bool = False
    wound_attempted: bool = False
    used_fallback: bool = False
    organs_used: tuple[str, ...] = ()
    failures: dict[str, str] = {}
    """By stage, why it failed."""
    fields: dict[str, bool] = {}
    """By field of an `expected` object, whether the final answer has it right."""
    leaks: tuple[str, ...] = ()
    error: str | None = None
    """A backend or sandbox error. `code` is then `error`."""
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    latency_ms: float = 0.0
    """Model time. A reused completion counts here, and in tokens, as what it first cost."""


class Check(CaseLine, frozen=True, kw_only=True):
    """A test that failed apart from its verdict: a user's assert, or a crashed worker."""

    failure: str


class ModelDrift(Struct, frozen=True, kw_only=True):
    """One of a suite's models against the baseline's. What no gate asked for is None."""

    routes: tuple[str, ...]
    model: str
    reference: str | None = None
    unchanged: bool = False
    divergence: Divergence | None = None
    perplexity: float | None = None
    reference_perplexity: float | None = None
    perplexity_text: str | None = None
    faults: dict[str, str] = {}
    """By gate, why its figure could not be had."""
    reference_is_at_fault: bool = False
    """So a new baseline would mend it."""


class Drift(Line, frozen=True, kw_only=True):
    """What the gates on drift and perplexity judge, so that a report needs no model."""

    suite: str
    models: list[ModelDrift]


class Gate(Struct, frozen=True):
    name: str
    status: Literal["pass", "fail", "not_judged"]
    detail: str


class Judgement(Line, frozen=True, kw_only=True):
    """Written last, so that a report needs nothing but the trace."""

    gates: list[Gate]
    comparisons: dict[str, dict[str, Any]] = {}
    """By suite, how it differs from its baseline: at least `lost`, `gained` and `changed`."""


Record = Header | Plan | Draw | Fingerprint | Choice | Node | Result | Check | Drift | Judgement
