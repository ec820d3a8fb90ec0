"""One task in one run: asking, checking, and writing each step to the trace."""

import json
from collections.abc import Callable
from dataclasses import InitVar, dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from gigachad.core.errors import GigachadError, Refusal, SetupError
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.records import Chain, Node, Plan, Stage
from gigachad.core.request import Completion, Message, Request
from gigachad.core.secrets import redacted
from gigachad.core.task import Task
from gigachad.core.trace import Trace, TraceWriter, now
from gigachad.core.verdict import Verdict
from gigachad.pipeline.conductance import Conductances
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models
from gigachad.pipeline.scheduler import Ask, Asking


class StepFailed(Exception):
    """A model, the sandbox or a verifier broke, so the case has no verdict."""


def seed_of(base: int, task: str, run: int, label: str) -> int:
    text = f"{base}:{task}:{run}:{label}"
    return int.from_bytes(sha256(text.encode(errors="surrogatepass")).digest()[:4]) >> 1


def recalled(trace: Trace, node_id: str, key: str) -> Completion | None:
    """What an interrupted run already generated for this very step."""
    node = trace.nodes.get(node_id)
    return node.completion if node and node.request == key and not node.error else None


def answered(step: Node, model: Model, request: Request, key: str, completion: Completion) -> Node:
    return replace(
        step,
        output=completion.text,
        model=model.spec,
        request=key,
        prompt=request.messages,
        tools=request.tools,
        finish_reason=completion.finish_reason,
        likelihoods=tuple(round(value, 5) for value in completion.likelihoods or ()),
        error=completion.error,
        prompt_tokens=completion.prompt_tokens,
        completion_tokens=completion.completion_tokens,
        latency_ms=round(completion.latency_ms, 2),
        reused=completion.reused,
    )


@dataclass
class Subject:
    """What all the runs of one task share."""

    plan: Plan
    models: Models
    writer: TraceWriter
    examiner: Examiner
    organ: Organ
    row: InitVar[Task]
    conductances: Conductances
    task_id: str = ""
    openings: dict[str, list[Message]] = field(default_factory=dict)
    """By route, the prompt and examples. Subjects share them, so a trace holds one copy."""

    def __post_init__(self, row: Task) -> None:
        self.task = row.without_key()
        self.recorded_answer = row.output if self.plan.recorded_answers else None

    @cached_property
    def request(self) -> Request:
        """What the organ is asked, and the fallback too."""
        request = self.organ.request(self.task)
        if not (self.task.turns or self.task.later_turns):
            request.messages[:-1] = self.openings.setdefault(self.organ.name, request.messages[:-1])
        return request

    def check(self, output: str, finish_reason: str = "stop") -> Verdict:
        return self.examiner.check(self.organ, output, self.task, finish_reason)


class StepTaker:
    def __init__(self, subject: Subject, run: int) -> None:
        self.subject, self.run = subject, run
        self.nodes: list[Node] = []
        self.recalled: list[str] = []
        """The ids of the nodes whose completions were in the trace already."""
        self.chain: Chain | None = None
        """The chain that the steps now being taken belong to."""
        self.key: dict[str, Any] = {
            "suite": subject.plan.suite,
            "task": subject.task.id,
            "run": run,
            "task_id": subject.task_id,
            "route": subject.organ.name,
        }

    def node_id(self, label: str) -> str:
        return f"{self.subject.plan.suite}:{self.subject.task.id}:{self.run}:{label}"

    def ask(
        self,
        stage: Stage,
        model: Model,
        requests: dict[str, Request],
        parents: tuple[str, ...],
        finish: Callable[[Node], Node],
    ) -> Asking[list[Node]]:
        """Send requests, by label, and return their nodes in the same order.

        `finish` completes each node, with its verdict, as its completion arrives.
        """
        done: dict[str, Node] = {}

        def receive(label: str, request: Request, key: str, completion: Completion) -> None:
            node = self.step(label, stage, request.organ, parents, completion.text)
            node = answered(node, model, request, key, completion)
            try:
                node = node if node.error else finish(node)
            except SetupError:
                raise
            except GigachadError as error:
                node = replace(node, error=redacted(str(error)))
            self.subject.writer.write(node)
            done[label] = node

        asks, trace = [], self.subject.writer.trace
        for label, unseeded in requests.items():
            seed = seed_of(trace.header.seed, self.subject.task_id, self.run, label)
            request = replace(unseeded, seed=seed)
            key = request.key
            recorded = recalled(trace, self.node_id(label), key)
            self.recalled += [self.node_id(label)] if recorded else []
            asks.append(Ask(model, request, partial(receive, label, request, key), recorded))
        yield asks
        nodes = [done[label] for label in requests]
        self.nodes += nodes
        for node in nodes:
            if node.error:
                raise StepFailed(node.error)
        return nodes

    def step(
        self, label: str, stage: Stage, organ: str, parents: tuple[str, ...], output: str
    ) -> Node:
        """A node that leaves its chain's conductance as it is."""
        conductance = self.subject.conductances.read()[self.chain or "organ_only"]
        return Node(
            **self.key,
            id=self.node_id(label),
            parents=parents,
            organ=organ,
            stage=stage,
            time=now(),
            output=output,
            chain=self.chain,
            conductance_before=conductance,
            conductance_after=conductance,
        )

    def judged(self, node: Node) -> Node:
        return replace(node, verdict=self.subject.check(node.output, node.finish_reason))

    def shimmed(self, node: Node) -> Node:
        """The node with its output read by the shim and written as strict JSON, then judged."""
        from gigachad.parsing.repair import repair_json

        try:
            value = repair_json(node.output, self.subject.organ.schema)
        except Refusal as refusal:
            return replace(node, verdict=Verdict(False, refusal.code, str(refusal)))
        return self.judged(replace(node, output=json.dumps(value, ensure_ascii=False)))

    def settled(self, node: Node, *, last: bool) -> Node:
        """Feed the chain if this node passed, or poison it if this was its `last` chance."""
        passed = bool(node.verdict)
        if not passed and not last:
            return node
        before, after = self.subject.conductances.feed(self.chain or "organ_only", passed)
        return replace(
            node,
            food=int(passed),
            poison=int(not passed),
            conductance_before=before,
            conductance_after=after,
        )

    def record(self, node: Node) -> Node:
        """Trace a step that asked no model."""
        self.subject.writer.write(node)
        self.nodes.append(node)
        return node
