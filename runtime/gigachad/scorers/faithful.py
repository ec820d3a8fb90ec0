"""The `faithful` scorer: every sentence of the answer follows from the row's `context`."""

from gigachad.backends import entailment
from gigachad.backends.entailment.passages import nearest_first, sentences, windows
from gigachad.core.errors import GigachadError
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.scorers.courtesy import is_courtesy
from gigachad.scorers.keys import require_flags

_ENTAILED = 0.5


@declare(version=f"3 {entailment.VERSION}", needs="context")
def faithful(output: str, task: Task, *, courtesies: bool = True) -> Score:
    """With `courtesies` false, a greeting is a claim like any other sentence."""
    require_flags(courtesies=courtesies)
    context = task.extra.get("context")
    passages = [context] if isinstance(context, str) else context
    if not isinstance(passages, list | tuple) or not all(isinstance(p, str) for p in passages):
        raise GigachadError("`context` must be text or a list of passages of text")
    premises = [window for passage in passages for window in windows(sentences(passage))]
    if not premises:
        raise GigachadError("`context` is empty")
    claims = [one for one in sentences(output) if not (courtesies and is_courtesy(one, task.input))]
    if not claims:
        return Score(False, reason="the answer states nothing", code="unsupported")
    missing = [claim for claim in claims if not _follows(claim, premises)]
    if not missing:
        return Score(True)
    reason = f"the context does not support {missing[0]!r}"
    return Score(False, 1 - len(missing) / len(claims), reason, "unsupported")


def _follows(claim: str, premises: list[str]) -> bool:
    premises = nearest_first(premises, claim)
    if len(premises) > 1:  # A sentence may draw on two places.
        premises.insert(1, " ".join(premises[:2]))
    found = (entailment.relations([(premise, claim)])[0] for premise in premises)
    return any(relation.entailment > _ENTAILED for relation in found)
