"""The calls that an application makes under an ordinary test: seeded, batched and traced."""

from collections import Counter, defaultdict
from functools import partial
from threading import Lock

from msgspec.structs import replace

from gigachad.backends.protocol import INSTRUCTION_SET
from gigachad.backends.registry import declares, portable
from gigachad.core.digest import digest
from gigachad.core.model import Model
from gigachad.core.records import ANY_PROCESSOR, CALLS, Fingerprint, Node
from gigachad.core.request import Completion, Request
from gigachad.core.task import task_id
from gigachad.core.trace import CaseKey, now
from gigachad.pipeline.fingerprint import model_parts
from gigachad.pipeline.models import Models
from gigachad.pipeline.runner import Runner
from gigachad.pipeline.scheduler import Ask, Scheduler
from gigachad.pipeline.steps import answered, recalled, seed_of
from gigachad.pipeline.switchboard import Switchboard

_MOST_PROMPTS = 20


def model_of(models: Models, suite: str) -> Model:
    """The profile's, unless the suite's table names an organ."""
    route = models.config.suites[suite].route if suite in models.config.suites else None
    return models.model_for(models.config.route(route)) if route else models.main


class Calls:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._lock = runner, Lock()
        self._switchboard = Switchboard(Scheduler(runner.models, runner.cancel, runner.stored))
        self._made: dict[CaseKey, Counter[str]] = defaultdict(Counter)
        self._untaken: dict[CaseKey, list[Node]] = defaultdict(list)
        self._prompts: dict[str, set[str]] = defaultdict(set)
        """The system prompts of each suite that has made a call."""
        self._sampling: set[str] = set()
        self.requests: dict[str, dict[tuple[str, str], Request]] = defaultdict(dict)
        """By suite, and then by test and hash, what was asked."""

    def ask(self, key: CaseKey, requests: list[Request]) -> list[Completion]:
        done: dict[int, Completion] = {}
        model = model_of(self._runner.models, key[0])

        def receive(place: int, step: Node, request: Request, completion: Completion) -> None:
            node = answered(step, model, request, request.key, completion)
            self._runner.writer.write(node)
            self._untaken[key].append(node)
            done[place] = completion

        asks = []
        with self._lock:
            for place, unseeded in enumerate(requests):
                step, request = self._step(key, unseeded)
                recorded = recalled(self._runner.writer.trace, step.id, request.key)
                self._runner.count_reused([step.id] if recorded else [])
                receiver = partial(receive, place, step, request)
                asks.append(Ask(model, request, receiver, recorded))
        self._switchboard.complete(asks)
        stopped = Completion.failed("the run was stopped before this call was answered")
        return [done.get(place, stopped) for place in range(len(requests))]

    def _step(self, key: CaseKey, request: Request) -> tuple[Node, Request]:
        """A call is known by what it asks, since threads may make theirs in any order."""
        suite, test, run = key
        asked = request.key[:8]
        self.requests[suite][test, asked] = request
        self._made[key][asked] += 1
        label = f"call.{asked}.{self._made[key][asked]}"
        systems = (turn["content"] for turn in request.messages if turn["role"] == "system")
        self._prompts[suite].update(systems)
        if request.decoding.temperature:
            self._sampling.add(suite)
        earlier = self._untaken[key][-1:]
        step = Node(
            suite=suite,
            task=test,
            run=run,
            id=f"{suite}:{test}:{run}:{label}",
            parents=tuple(node.id for node in earlier),
            task_id=task_id(test),
            route=suite,
            organ=suite,
            stage="call",
            time=now(),
            output="",
        )
        seed = seed_of(self._runner.writer.trace.header.seed, test, run, label)
        return step, replace(request, seed=seed)

    def take(self, key: CaseKey) -> list[Node]:
        """The calls of this test since it last graded an answer."""
        return self._untaken.pop(key, [])

    def fingerprint(self, suite: str, parts: dict[str, str], *, full: bool) -> Fingerprint:
        """An application that makes no call here asks some other model, which may be noisy."""
        model, prompts = model_of(self._runner.models, suite), sorted(self._prompts.get(suite, ()))
        if suite not in self._prompts:
            return Fingerprint(
                suite=suite,
                parts=parts,
                repeatable=False,
                organ_repeatable=False,
                instruction_set=ANY_PROCESSOR,
                models=("the application's own model",),
            )
        models = self._runner.models
        backend = models.backend(model)
        repeatable = getattr(backend, "repeatable", False)
        prompt = {f"{CALLS}prompt": digest(prompts)} if full else {}
        return Fingerprint(
            suite=suite,
            parts=parts | prompt | model_parts(models, model, "model"),
            repeatable=repeatable,
            organ_repeatable=repeatable,
            instruction_set=backend.fingerprint().get(INSTRUCTION_SET, ANY_PROCESSOR),
            models=(model.spec,),
            samples=suite in self._sampling,
            can_draw=not declares(model.spec, "recorded"),
            recipe={"model": portable(model.spec), "system_prompts": prompts[:_MOST_PROMPTS]},
        )
