"""Measuring a verifier: wrong answers that it accepts, and good ones that it rejects."""

from collections.abc import Iterator

from gigachad.checks.verifier import verifier_of
from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.probes.audit.harmless import harmless_variants
from gigachad.probes.audit.result import Audit, Count
from gigachad.probes.audit.samples import Variant, family_of, good_samples
from gigachad.probes.audit.wrong import wrong_variants
from gigachad.probes.judge import judge

__all__ = ["Audit", "Count", "audit_route"]


def audit_route(config: Config, route: str) -> Audit:
    """Derive answers from the route's good ones, judge them, and count by kind. Needs no model."""
    organ = config.route(route)
    family = family_of(organ)
    samples = good_samples(config, organ, family)
    audit = Audit(route)
    derived: list[tuple[Variant, Task]] = []
    for index, sample in enumerate(samples):
        task = sample.task
        if sample.output is not None and _accepts(audit, organ, sample.source, sample.output, task):
            for kind, text in harmless_variants(sample.output, task, organ, family):
                _accepts(audit, organ, kind, text, task, harmless=True)
        others = samples[index + 1 :] + samples[:index]
        derived += ((variant, task) for variant in wrong_variants(sample, others, organ, family))
    for variant, task in derived:
        seen = task if variant.needs_key else task.without_key()
        accepted = judge(organ, variant.text, seen, variant.finish_reason).ok
        audit.record(audit.wrong, variant.kind, accepted, task, variant.text, "accepted")
    if organ.verifier and organ.origin is None and derived:
        # A schema or an answer key can hide a function that checks nothing.
        idle = not any(_function_rejects(organ, derived))
        audit.record(audit.wrong, "function_alone", idle, derived[0][1], "(anything)", "accepted")
    return audit


def _accepts(
    audit: Audit, organ: Organ, kind: str, text: str, task: Task, *, harmless: bool = False
) -> bool:
    """A good answer must pass with the key, to be scored, and without, to be left alone."""
    verdict = judge(organ, text, task)
    reason = verdict.reason
    if verdict and task.has_key and not (verdict := judge(organ, text, task.without_key())):
        reason = f"without the answer key: {verdict.reason}"
    counts = audit.harmless if harmless else audit.good
    audit.record(counts, kind, not verdict, task, text, f"rejected ({reason})")
    return verdict.ok


def _function_rejects(organ: Organ, derived: list[tuple[Variant, Task]]) -> Iterator[bool]:
    verifier = verifier_of(organ.verifier or "", organ.root)
    for variant, task in derived:
        try:
            yield not verifier(variant.text, task, organ)
        except (GigachadError, Refusal):
            # It counts on the schema to keep such text away.
            yield True
