"""`tests`: the answer's code passes the row's tests, in the sandbox."""

from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task


@declare(version=2, needs="tests", verbatim=True)
def tests(output: str, task: Task) -> Score:
    from gigachad.sandbox.answers import try_code

    verdict = try_code(output, task)
    return Score(verdict.ok, reason=verdict.reason, code=verdict.code)
