"""`exact`: the text is the key, outer spaces aside."""

from typing import Any

from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded, parse_json
from gigachad.scorers.keys import alternatives, as_text, compared, is_number
from gigachad.scorers.matching import Matcher, exactly
from gigachad.scorers.numerals import bare_number

_WHOLE = Matcher(extra_fields=False)


@declare(version=2, needs="expected")
def exact(output: str, task: Task, organ: Organ | None = None) -> Score:
    if organ and organ.answer == "json":
        ok = _WHOLE.matches(parse_json(output), task.expected)
    else:
        ok = output == task.expected or any(_is(output, k) for k in alternatives(task.expected))
    return compared(ok, task.expected, output)


def _is(output: str, key: Any) -> bool:
    if is_number(key):
        return bare_number(output) == exactly(key)
    if isinstance(key, bool):
        return output.lower() == as_text(key)
    return _WHOLE.matches(output if isinstance(key, str) else decoded(output), key)
