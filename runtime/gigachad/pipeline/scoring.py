"""Scoring a finished attempt. Only here does the pipeline see the answer key."""

from typing import Any, cast

from gigachad.backends.registry import declares
from gigachad.checks.leaks import find_leaks
from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.records import Node, Resolver, Result
from gigachad.core.secrets import redacted
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.pipeline.chains import Attempt
from gigachad.pipeline.judging import Grade


def result_of(attempt: Attempt, task: Task) -> Result:
    nodes, error, subject = attempt.nodes, attempt.error, attempt.subject
    first = nodes[0] if nodes and nodes[0].stage == "organ" else None
    final = nodes[-1] if nodes and (nodes[-1].verdict or not first) else first
    organ = ending = None
    leaks: tuple[str, ...] = ()

    def grade(node: Node) -> Grade:
        judged = (node.output, task, node.finish_reason, node.verdict, node.likelihoods)
        return subject.examiner.grade(subject.organ, *judged)

    try:
        leaks = _leaks(attempt, final)
        organ = grade(first) if first and not first.error else None
        ending = grade(final) if final and not error else None
    except SetupError:
        raise
    except GigachadError as broken:
        error = redacted(str(broken))
    deciding, scorers = subject.examiner.scorers(subject.organ, task)
    verdict = ending.verdict if ending else Verdict(False, "error", error or "")
    scores = list(ending.scores.values()) if ending else []
    stages = {node.stage for node in nodes}
    final_by = cast(Resolver, final.stage) if final else None
    return Result(
        **attempt.key,
        **cost_of(nodes),
        ok=verdict.ok,
        code=verdict.code,
        reason=verdict.reason,
        final=final.output if final else "",
        final_by=final_by,
        model=_author(final, nodes) if final else None,
        keyed=deciding is not None,
        checked=bool(ending and ending.checked) if subject.organ.has_check else None,
        scores=ending.values if ending else {scorer.name: 0.0 for scorer in scorers},
        label=next((score.label for score in scores if score.label is not None), None),
        fields=next((score.fields for score in scores if score.fields), {}),
        likelihoods=final.likelihoods if final else (),
        shape=verdict.shape,
        organ_answer=first.output if first and first is not final else None,
        organ_ok=bool(organ and organ.verdict),
        organ_code=organ.verdict.code if organ else "error" if first else "",
        organ_shape=organ.verdict.shape if organ else None,
        selected_chain=attempt.chain,
        out_of_reach=attempt.chain is None and not error,
        resolved_by=final_by if verdict.ok else None,
        repair_attempted=any(n.chain == "organ_repair" for n in nodes[1:]),
        wound_attempted="draft" in stages,
        used_fallback="fallback" in stages,
        organs_used=tuple({n.organ: None for n in nodes if n.stage != "fallback"}),
        failures=_failures(attempt, final, verdict),
        leaks=leaks,
        error=error,
    )


def _author(final: Node, nodes: list[Node]) -> str | None:
    """The shim and the wound pass on what a model wrote in the step before."""
    return final.model or next((node.model for node in nodes if node.id in final.parents), None)


def _leaks(attempt: Attempt, final: Node | None) -> tuple[str, ...]:
    models, organ = attempt.subject.models, attempt.subject.organ
    found: dict[str, None] = {}
    for node in attempt.nodes:
        # Raw answers count even where a later step cleaned or replaced them.
        is_answer = node.stage in ("organ", "fallback") or (final and node.id in final.parents)
        if node.model and is_answer:
            named = organ.leaks and not declares(node.model, "stand_in")
            leaks = find_leaks(
                organ, node.output, attempt.subject.task, node.model if named else ""
            )
            found |= dict.fromkeys(leaks)
        large = (models.profile.fallback, models.fallback and models.fallback.spec)
        if (
            node.stage in ("draft", "critic")
            and node.model in large
            and node.model != models.model_for(organ).spec
        ):
            found[f"{node.organ} used the fallback model, which organ_repair forbids"] = None
    return tuple(found)


def cost_of(nodes: list[Node]) -> dict[str, Any]:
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
