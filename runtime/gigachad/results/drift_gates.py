"""The gates on drift and perplexity, judged from figures that are in the trace."""

from collections.abc import Callable, Iterator

from gigachad.core.records import Gate, ModelDrift
from gigachad.core.settings import Gates
from gigachad.results.gates import gate
from gigachad.results.suite import SuiteRun
from gigachad.results.wording import listed, nats, plural

Rule = Callable[[ModelDrift, float], tuple[bool, str] | None]
"""Whether a model is over the limit, and its figures. None where they were not measured."""


def wants_logits(limits: Gates | None) -> bool:
    limits = limits or Gates()
    return {limits.max_kl, limits.max_perplexity, limits.max_perplexity_growth} != {None}


def perplexity_gates(suite: SuiteRun, limits: Gates) -> Iterator[Gate]:
    if limits.max_perplexity is not None:
        yield _gate(suite, "max_perplexity", limits.max_perplexity, _perplexity, "")


def growth_gates(
    suite: SuiteRun, limits: Gates, unjudged: str | None, advice: str
) -> Iterator[Gate]:
    """Against the baseline's model. `unjudged` says why there is none to ask."""
    for key, rule in (("max_kl", _kl), ("max_perplexity_growth", _perplexity_growth)):
        if (limit := getattr(limits, key)) is None:
            continue
        if unjudged:
            yield Gate(f"{suite.name}.{key}", "not_judged", unjudged)
        else:
            yield _gate(suite, key, limit, rule, f"; or, to accept today's model, {advice}")


def _gate(suite: SuiteRun, key: str, limit: float, rule: Rule, remedy: str) -> Gate:
    findings: list[tuple[bool, str]] = []
    for model in suite.drift:
        fault = model.faults.get(key)
        failed, detail = (None if fault else rule(model, limit)) or (True, fault or "not measured")
        if fault:
            renew = remedy if model.reference_is_at_fault else ""
            detail += renew or f"; mend that, or unset gates.{suite.name}.{key}"
        routes = f"{listed(model.routes)}: " if len(suite.drift) > 1 else ""
        findings.append((failed, routes + detail))
    if not findings:
        cause = "not measured: the run was stopped, had errors, or asked no organ's own model"
        findings.append((True, cause))
    partial = [] if suite.full else ["a partial run"]
    details = [detail for _, detail in sorted(findings, key=lambda found: not found[0])]
    failed = any(failed for failed, _ in findings)
    return gate(f"{suite.name}.{key}", failed, "; ".join(details + partial))


def _kl(model: ModelDrift, limit: float) -> tuple[bool, str] | None:
    if model.unchanged:
        return False, "KL 0: the model is the baseline's"
    if (found := model.divergence) is None:
        return None
    detail = (
        f"KL {nats(found.kl, found.kl_interval)} nats a token from {model.reference}, on"
        f" {plural(found.tasks, 'task')}; allowed: {limit:g}"
    )
    if failed := found.kl > limit:
        detail += f"; moved most: {listed(shift.task for shift in found.worst_tasks)}"
    return failed, detail


def _perplexity_growth(model: ModelDrift, limit: float) -> tuple[bool, str] | None:
    if model.unchanged:
        return False, "the model is the baseline's"
    if (old := model.reference_perplexity) is None or (new := model.perplexity) is None:
        return None
    moved = f"perplexity {old:,.2f} -> {new:,.2f} ({new / old - 1:+.1%})"
    return new > old * (1 + limit), f"{moved} on {model.perplexity_text}; allowed: {limit:+.1%}"


def _perplexity(model: ModelDrift, limit: float) -> tuple[bool, str] | None:
    if (found := model.perplexity) is None:
        return None
    return found > limit, f"perplexity {found:,.2f} on {model.perplexity_text}; allowed: {limit:g}"
