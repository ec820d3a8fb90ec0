"""A repair is right only if it is the key, with nothing added."""

from gigachad.core.faults import verdict_of
from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.parsing.strict import decoded, parse_json
from gigachad.routes.json_repair.check import difference


@declare(version=1, needs="expected", verbatim=True)
def same_json(output: str, task: Task) -> Verdict:
    fault = difference(parse_json(output), decoded(task.expected), "$")
    return verdict_of([fault] if fault else [])
