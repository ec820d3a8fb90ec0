"""Scoring a finished attempt. This is the only place that sees the answer key."""

from typing import Any, cast

from gigachad.checks import judge
from gigachad.checks.leaks import find_leaks
from gigachad.core.errors import GigachadError
from gigachad.core.records import Node, Resolver, Result
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.pipeline.chains import Attempt
from gigachad.scorers.expected import field_matches


class Scorer:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._scores: dict[tuple[str, str], Verdict] = {}

    def result(self, attempt: Attempt) -> Result:
        nodes, error = attempt.nodes, attempt.error
        first = nodes[0] if nodes else None
        final = nodes[-1] if nodes and nodes[-1].verdict else first
        verdict = organ = Verdict(False, "error", error or "")
        try:
            if first and first.stage == "organ" and not first.error:
                organ = self._score(attempt, first)
            if final and not error:
                verdict = self._score(attempt, final)
        except GigachadError as broken:
            error = str(broken)
            verdict = Verdict(False, "error", error)
        stages = {node.stage for node in nodes}
        text = final.output if final else ""
        return Result(
            **attempt.key,
            **_cost(nodes),
            ok=verdict.ok,
            code=verdict.code,
            reason=verdict.reason,
            final=text,
            shape=verdict.shape,
            organ_ok=organ.ok,
            organ_code=organ.code if "organ" in stages else "",
            organ_shape=organ.shape,
            selected_chain=attempt.chain,
            out_of_reach=attempt.chain is None and not error,
            resolved_by=cast(Resolver, final.stage) if final and verdict.ok else None,
            repair_attempted=any(n.chain == "organ_repair" for n in nodes[1:]),
            wound_attempted="draft" in stages,
            used_fallback="fallback" in stages,
            organs_used=tuple({n.organ: None for n in nodes if n.stage != "fallback"}),
            failures=_failures(attempt, final, verdict),
            fields=field_matches(text, self._task) if self._task.has_key else {},
            leaks=self._leaks(attempt, final),
            error=error,
        )

    def _score(self, attempt: Attempt, node: Node) -> Verdict:
        if not self._task.has_key and node.verdict is not None:
            return node.verdict
        key = (node.output, node.finish_reason)
        if key not in self._scores:
            self._scores[key] = judge(attempt.subject.organ, key[0], self._task, key[1])
        return self._scores[key]

    def _leaks(self, attempt: Attempt, final: Node | None) -> tuple[str, ...]:
        models, organ = attempt.subject.models, attempt.subject.organ
        found: dict[str, None] = {}
        for node in attempt.nodes:
            # Raw answers count even where a later step cleaned or replaced them.
            is_answer = node.stage in ("organ", "fallback") or (final and node.id in final.parents)
            if node.model and is_answer:
                leaks = find_leaks(node.route, node.output, self._task, node.model, organ)
                found |= dict.fromkeys(leaks)
            large = (models.profile.fallback, models.fallback and models.fallback.spec)
            if (
                node.stage in ("draft", "critic")
                and node.model in large
                and node.model != models.model_for(organ).spec
            ):
                found[f"{node.organ} used the fallback model, which organ_repair forbids"] = None
        return tuple(found)


def _cost(nodes: list[Node]) -> dict[str, Any]:
    return {
        "calls": sum(node.model is not None for node in nodes),
        "prompt_tokens": sum(node.prompt_tokens or 0 for node in nodes),
        "completion_tokens": sum(node.completion_tokens or 0 for node in nodes),
        "latency_ms": round(sum(node.latency_ms for node in nodes), 2),
    }


def _failures(attempt: Attempt, final: Node | None, verdict: Verdict) -> dict[str, str]:
    failures: dict[str, str] = {}
    for node in attempt.nodes:
        if node.error:
            failures[node.stage] = node.error
        elif node.verdict is not None and not node.verdict.ok and node.stage != "draft":
            failures[node.stage] = node.verdict.reason
    if final and not verdict.ok and not attempt.error:
        failures.setdefault(final.stage, verdict.reason)
    return failures | attempt.skipped
