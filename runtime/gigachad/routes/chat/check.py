"""The `chat` route: any reply that is not filler and gives nothing away."""

from gigachad.core.faults import verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.replies import reply_faults

_GREETING_WORDS = 2


@declare(version=1)
def verify_chat(output: str, task: Task, organ: Organ) -> Verdict:
    return verdict_of(reply_faults(output, task, organ, may_echo=_GREETING_WORDS))
