"""The three chains, and the policies that choose among them."""

from msgspec.structs import replace

from gigachad.core.choices import likeliest
from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.records import CHAINS, Chain, Choice, Node
from gigachad.core.verdict import Verdict
from gigachad.pipeline.conductance import SKIP_BELOW, pick
from gigachad.pipeline.scheduler import Asking
from gigachad.pipeline.steps import StepFailed, StepTaker


class Attempt(StepTaker):
    """After `solve`, `nodes` holds every step taken, and the last is the answer if it passed."""

    skipped: dict[str, str]
    error: str | None = None

    def solve(self, *, retry: bool = False) -> Asking[None]:
        self.skipped = {}
        try:
            if self.subject.organ.fallback_only:
                self._choose("organ_7b")
                yield from self._fall_back(())
            elif self.subject.plan.policy == "pick":
                yield from self._pick()
            else:
                yield from self._escalate(retry)
        except SetupError:
            raise
        except (StepFailed, GigachadError) as error:
            self.error = str(error)

    def _candidates(self) -> dict[Chain, float]:
        plan = self.subject.plan
        allowed = CHAINS[: 1 if plan.policy == "organ_only" else 3 if plan.fallback else 2]
        conductances = self.subject.conductances.read()
        skipped = self.subject.task.skip_chains
        return {chain: conductances[chain] for chain in allowed if chain not in skipped}

    def _choose(self, chain: Chain | None) -> None:
        self.chain = chain
        choice = Choice(
            **self.key,
            id=self.node_id(f"choice.{chain or 'none'}"),
            selected_chain=chain,
            candidate_conductances={str(name): c for name, c in self._candidates().items()},
        )
        self.subject.writer.write(choice)

    def _pick(self) -> Asking[None]:
        self._choose(pick(self._candidates()))
        answer = yield from self._organ()
        if not answer.verdict:
            yield from self._recover(answer)

    def _escalate(self, retry: bool) -> Asking[None]:
        self._choose("organ_only")
        answer = yield from self._organ()
        for chain, conductance in list(self._candidates().items())[1:]:
            if self.nodes[-1].verdict:
                return
            if conductance < SKIP_BELOW and not retry:
                self.skipped[chain] = f"skipped, since its conductance is {conductance:.2f}"
                continue
            self._choose(chain)
            yield from self._recover(answer)

    def _recover(self, answer: Node) -> Asking[None]:
        if self.chain == "organ_repair":
            yield from self._repair(answer)
        elif self.chain == "organ_7b":
            yield from self._fall_back((answer.id,))

    def _organ(self) -> Asking[Node]:
        def finish(node: Node) -> Node:
            if node.likelihoods:
                node = replace(node, output=task["choices"][likeliest(node.likelihoods)])
            return self.settled(self.judged(node), last=self.chain == "organ_only")

        organ, task = self.subject.organ, self.subject.task
        if (recorded := self.subject.recorded_answer) is not None:
            node = self.step("organ", "organ", organ.name, (), recorded)
            cut = task.extra.get("finish_reason") == "length"
            return self.record(finish(replace(node, finish_reason="length" if cut else "stop")))
        model = self.subject.models.model_for(organ)
        [node] = yield from self.ask("organ", model, {"organ": self.subject.request}, (), finish)
        return node

    def _repair(self, answer: Node) -> Asking[None]:
        from gigachad.pipeline.repair.wound import heal

        has_wound = self.subject.models.config.repair.wound
        node = self.step("shim", "shim", "shim", (answer.id,), answer.output)
        if self.subject.organ.answer == "json":
            node = self.record(self.settled(self.shimmed(node), last=not has_wound))
        elif not has_wound:
            verdict = Verdict(False, "not_json", "the shim reads only JSON, and the wound is off")
            node = self.record(self.settled(replace(node, verdict=verdict), last=True))
        if has_wound and not node.verdict:
            yield from heal(self, answer)

    def _fall_back(self, parents: tuple[str, ...]) -> Asking[None]:
        model = self.subject.models.fallback
        assert model is not None
        yield from self.ask(
            "fallback",
            model,
            {"fallback": self.subject.request},
            parents,
            lambda node: self.settled(self.judged(node), last=True),
        )
