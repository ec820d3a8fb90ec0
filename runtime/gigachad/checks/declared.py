"""Running the checks that an organ declares: its schema, its verifier, and the expected values."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.usercode import load_object
from gigachad.core.verdict import PASS, Verdict

if TYPE_CHECKING:
    from gigachad.checks.functions import PlainVerifier

_built_in = cache(load_object)


def is_built_in(organ: Organ) -> bool:
    return (organ.verifier or "").startswith("gigachad.checks.")


@cache
def plain_verifier(reference: str, root: Path) -> "PlainVerifier":
    from gigachad.checks.functions import PlainVerifier

    return PlainVerifier(reference, load_object(reference, root))


def run_declared(output: str, task: Task, organ: Organ) -> Verdict:
    if organ.verifier and is_built_in(organ):
        verdict: Verdict = _built_in(organ.verifier, organ.root)(output, task, organ)
        return verdict
    # Imported here, so that a run of built-in routes does not pay for them at start-up.
    from gigachad.checks.schemas import schema_verdict
    from gigachad.scorers.expected import expected_fields, expected_verdict

    verdict = PASS if organ.schema is None else schema_verdict(output, task, organ)
    if verdict and organ.verifier:
        verifier = plain_verifier(organ.verifier, organ.root)
        verdict = verifier(output if organ.answer == "code" else output.strip(), task, organ)
        # A function may have its own idea of a match, such as a tolerance or a list of choices.
        if verifier.reads_key and expected_fields(task) is None:
            return verdict
    if verdict and task.expected is not None:
        return verdict if (compared := expected_verdict(output, task)) else compared
    return verdict
