"""Whether the claims follow from the row's `context`, which tracing their words cannot tell."""

from gigachad.checks import check
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.object_lists import parse_objects
from gigachad.scorers import Scorer

_FAITHFUL = Scorer({"name": "faithful", "courtesies": False})


@declare(version=f"1 {_FAITHFUL.fingerprint}", needs="context", uses_model=True)
def claims_follow(output: str, task: Task, organ: Organ | None = None) -> Score | Verdict:
    if organ is not None and not (checked := check(organ, output, task)):
        return checked
    scores = [_FAITHFUL(item["claim"], task) for item in parse_objects(output, claim=str)]
    miss = next((score for score in scores if not score.ok), None)
    if miss is None:
        return Score(True)
    return Score(False, sum(score.ok for score in scores) / len(scores), miss.reason, miss.code)
