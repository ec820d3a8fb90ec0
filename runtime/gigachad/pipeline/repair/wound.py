"""The wound: repairing a failed answer with the small model itself.

A small model that is shown its rejected answer copies it. So the wound never shows it. It asks
the organ's own question again with a diagnosis, fixes the fields that passed, samples the others
under a bounded schema, and lets the verifier choose.
"""

import json
from contextlib import suppress

from msgspec.structs import replace

from gigachad.core.errors import Refusal
from gigachad.core.records import Node
from gigachad.core.request import Request
from gigachad.core.verdict import Verdict
from gigachad.parsing.repair import repair_json
from gigachad.pipeline.repair import schemas
from gigachad.pipeline.repair.brief import Brief, helper_turn
from gigachad.pipeline.scheduler import Asking
from gigachad.pipeline.steps import StepTaker


def heal(case: StepTaker, failed: Node) -> Asking[None]:
    yield from _Wound(case, failed).heal()


class _Wound:
    def __init__(self, case: StepTaker, failed: Node) -> None:
        self._case, self._subject, self._failed = case, case.subject, failed
        self._config = case.subject.models.config
        self._route, self._organ = case.subject.organ, self._config.helpers["wound"]
        self._brief = Brief(
            self._organ, self._route, self._subject.task, failed.output, self._subject.check
        )
        self._schema = self._brief.schema

    def heal(self) -> Asking[None]:
        case = self._case
        assert self._failed.verdict is not None
        verdict = self._brief.keep_sound_fields(self._failed.output, self._failed.verdict)
        parents: tuple[str, ...] = (case.nodes[-1].id,)
        advice = None
        if self._config.repair.critic:
            critique = yield from self._criticise(verdict, parents)
            advice, parents = critique.output.strip(), (critique.id,)
        model = self._subject.models.model_for(self._organ, self._route)
        best = case.step("wound", "wound", "wound", parents, self._failed.output)
        best = replace(best, verdict=self._failed.verdict)
        for number, count in enumerate(self._config.repair.candidates):
            request = self._brief.request(verdict, advice)
            requests = {f"draft.{number}.{index}": request for index in range(count)}
            drafts = yield from case.ask("draft", model, requests, parents, self._judged)
            chosen = min(drafts, key=_distance)
            assert chosen.verdict is not None
            parents = (chosen.id,)
            best = case.step("wound", "wound", "wound", parents, self._assembled(chosen))
            best = replace(best, verdict=chosen.verdict)
            if chosen.verdict.ok:
                break
            verdict = self._brief.keep_sound_fields(best.output, chosen.verdict)
        case.record(case.settled(best, last=True))

    def _assembled(self, draft: Node) -> str:
        """The draft through the shim, with the kept fields that it was not asked to repeat."""
        if self._schema:
            with suppress(Refusal):
                value = repair_json(draft.output, self._route.schema)
                if isinstance(value, dict):
                    value |= {
                        name: kept for name, kept in self._brief.kept.items() if name not in value
                    }
                return json.dumps(value, ensure_ascii=False)
        return draft.output

    def _judged(self, draft: Node) -> Node:
        text = self._assembled(draft)
        verdict = self._subject.check(text, draft.finish_reason)
        if self._schema and (verdict.ok or verdict.fields):
            verdict = self._unless_cut(draft, verdict)
        return replace(draft, verdict=verdict)

    def _unless_cut(self, draft: Node, verdict: Verdict) -> Verdict:
        """A sentence that the length limit broke off is no repair, whatever the verifier says."""
        assert self._schema is not None
        try:
            value = repair_json(draft.output)
        except Refusal:
            return verdict
        limits = schemas.own_limits(self._schema, self._route.schema)
        cut: list[str] = []
        if isinstance(value, dict):
            written = self._schema.get("properties", {})
            for name in value.keys() - self._brief.kept.keys():
                # A field that only refers to its schema may have any of the limits.
                own = schemas.own_limits(written.get(name, {}), self._route.schema)
                if schemas.is_cut(value[name], own or limits):
                    cut.append(name)
        if cut or (isinstance(value, list) and schemas.is_cut(value, limits)):
            reason = f"{', '.join(sorted(cut)) or 'a string'} ran on until it was cut off"
            fields = tuple(sorted({*verdict.fields, *cut}))
            return Verdict(False, "truncated", reason, fields, verdict.shape)
        return verdict

    def _criticise(self, verdict: Verdict, parents: tuple[str, ...]) -> Asking[Node]:
        critic, task = self._config.helpers["critic_lite"], self._subject.task
        turn = helper_turn(critic, self._route, task, self._failed.output, verdict, "")
        # Its examples are written out whole, as the template would fill them.
        messages = replace(critic, template="{input}").messages(turn)
        request = Request(
            organ=critic.name,
            task=task.input,
            messages=messages,
            decoding=critic.decoding,
            template_options=self._route.chat_options | critic.chat_options,
        )
        model = self._subject.models.model_for(critic, self._route)
        [node] = yield from self._case.ask(
            "critic", model, {"critic": request}, parents, lambda node: node
        )
        return node


def _distance(draft: Node) -> float:
    """How far a draft is from passing. Among equals the first is chosen."""
    assert draft.verdict is not None
    return 0 if draft.verdict.ok else len(draft.verdict.fields) or float("inf")
