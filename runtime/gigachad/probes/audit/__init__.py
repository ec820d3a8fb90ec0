"""Measuring a route's check and scorers: wrong answers accepted, and good ones rejected."""

from collections.abc import Iterator
from typing import Literal

from gigachad.checks import check
from gigachad.checks.verifier import verifier_of
from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.probes.audit.agreement import Agreement, agreements
from gigachad.probes.audit.harmless import harmless_variants
from gigachad.probes.audit.kit import Kit, kit_of
from gigachad.probes.audit.result import Audit, Count
from gigachad.probes.audit.samples import Sample, good_samples
from gigachad.probes.audit.sources import suites_of
from gigachad.probes.audit.wrong import Variant, wrong_for_a_scorer, wrong_variants

__all__ = ["Agreement", "Audit", "Count", "audit_route"]


def audit_route(
    config: Config, route: str, *, models: Literal["never", "labelled", "always"] = "labelled"
) -> Audit:
    """Derive answers from the route's good ones, judge them, and count by kind.

    `models` says when to ask a scorer that needs a model: by default, only on labelled rows.
    """
    organ = config.route(route)
    kit, suites, audit = kit_of(organ), list(suites_of(config, organ)), Audit(route)
    for suite in suites:
        audit.agreement += agreements(suite, organ, audit.left_out, models=models != "never")
    samples = good_samples(config, organ, kit, suites, models=models == "always")
    audit.left_out |= {one.left_out for one in samples if one.left_out and one.source != "example"}
    samples = [sample for sample in samples if organ.has_check or sample.scorer]
    derived: list[tuple[Variant, Task]] = []
    for index, sample in enumerate(samples):
        task, others = sample.task, samples[index + 1 :] + samples[:index]
        if sample.output is not None and not _try_good(audit, organ, kit, sample, sample.output):
            sample = sample._replace(output=None)
        for variant in wrong_variants(sample, others, organ, kit):
            derived.append((variant, task))
            if (accepted := _accepts(organ, kit, sample, variant)) is not None:
                audit.record(audit.wrong, variant.kind, accepted, task, variant.text, "accepted")
            elif kit.has_contract:
                audit.untried.add(variant.kind)
        if sample.scorer:
            for kind, text, *_ in wrong_for_a_scorer(sample, others, organ, kit):
                accepted, how = sample.scorer(text, task, organ).ok, "scored as right"
                audit.record(
                    audit.scored, f"{sample.scorer.name}: {kind}", accepted, task, text, how
                )
    audit.untried -= audit.wrong.keys()
    if organ.verifier and not kit.has_contract and derived:
        # A schema or an answer key can hide a function that checks nothing.
        idle = not any(_function_rejects(organ, derived))
        audit.record(audit.wrong, "function_alone", idle, derived[0][1], "(anything)", "accepted")
    return audit


def _try_good(audit: Audit, organ: Organ, kit: Kit, sample: Sample, good: str) -> bool:
    """A good answer must pass the scorer, to count, and the check, to be left alone."""

    def passes(counts: dict[str, Count], kind: str, text: str) -> bool:
        found = check(organ, text, sample.task)
        judged = sample.scorer(text, sample.task, organ) if found and sample.scorer else found
        audit.record(counts, kind, not judged, sample.task, text, f"rejected ({judged.reason})")
        return judged.ok

    if not passes(audit.good, sample.source, good):
        return False
    for kind, text in harmless_variants(good, sample.task, organ, kit):
        passes(audit.harmless, kind, text)
    return True


def _accepts(organ: Organ, kit: Kit, sample: Sample, variant: Variant) -> bool | None:
    """None where it would take a scorer to tell, and none can be asked."""
    task, scorer = sample.task, sample.scorer
    if scorer is None and (variant.needs_key if kit.has_contract else sample.left_out):
        return None
    checked = check(organ, variant.text, task, variant.finish_reason).ok

    def scored() -> bool:
        return scorer is not None and scorer(variant.text, task, organ, variant.finish_reason).ok

    if kit.has_contract and not variant.needs_key:
        # The route's own scorer decides alone, so it must be no more lenient than the check.
        return checked or (sample.source == "bank" and scored())
    return checked and (scorer is None or scored())


def _function_rejects(organ: Organ, derived: list[tuple[Variant, Task]]) -> Iterator[bool]:
    verifier = verifier_of(organ.verifier or "", organ.root)
    for variant, task in derived:
        try:
            yield not verifier(variant.text, task, organ)
        except (GigachadError, Refusal):
            # It counts on the schema to keep such text away.
            yield True
