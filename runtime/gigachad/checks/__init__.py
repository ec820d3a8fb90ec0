"""Judging an answer as production would, without its key. Only this steers a repair."""

from gigachad.checks.verifier import verifier_of
from gigachad.core.digest import digest
from gigachad.core.errors import Refusal
from gigachad.core.functions import require_asserts
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.usercode import code_digest, load_object
from gigachad.core.verdict import PASS, Verdict
from gigachad.parsing.answer import answer_in

__all__ = ["check", "check_fingerprint", "has_versioned_check"]

VERSION = 2
"""Of the steps that every organ shares: reading the answer, its schema and its filler."""


def check(organ: Organ, output: str, task: Task, finish_reason: str = "stop") -> Verdict:
    """Raises for a broken sandbox or a broken verifier, and never because of the output."""
    try:
        answer, verdict = answer_in(output, finish_reason), PASS
        if organ.schema is not None and organ.check_schema:
            from gigachad.checks.schemas import schema_verdict

            verdict = schema_verdict(answer, task, organ)
        if verdict and organ.verifier:
            text = answer if organ.answer == "code" else answer.strip()
            verdict = verifier_of(organ.verifier, organ.root)(text, task, organ)
    except Refusal as refusal:
        return Verdict(False, refusal.code, str(refusal))
    return verdict


def has_versioned_check(organ: Organ) -> bool:
    """Whether the fingerprint is sure to change with the verdicts, whatever is imported."""
    verifier = organ.verifier and verifier_of(organ.verifier, organ.root)
    return not (organ.model_class or (verifier and verifier.function.declares("version") is None))


def check_fingerprint(organ: Organ) -> str:
    """It loads the organ's functions, so a broken one is found before any model is asked."""
    parts = [VERSION, organ.schema, organ.check_schema, organ.reject_filler]
    if organ.verifier:
        # Two functions may declare the same version.
        parts.append(organ.verifier.rpartition(":")[2])
        parts.append(verifier_of(organ.verifier, organ.root).function.fingerprint)
    if organ.model_class:
        require_asserts(f"the model {organ.model_class}")
        parts.append(code_digest(organ.model_class, load_object(organ.model_class, organ.root)))
    return digest(parts)
