"""The scorer of the free-text routes."""

import re
from collections.abc import Iterator

from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict


@declare(version=1, needs="expected")
def phrases(output: str, task: Task) -> Verdict:
    return verdict_of(missing_phrases(output, task))


def missing_phrases(output: str, task: Task) -> Iterator[Fault]:
    """On free-text routes, `expected` is a phrase, or a list of them, that the answer holds."""
    phrases = task.expected if isinstance(task.expected, list) else [task.expected]
    for phrase in phrases:
        if phrase is not None and not _holds(output.casefold(), str(phrase).casefold()):
            yield Fault("missing_phrase", f"the answer does not contain {brief(phrase)}")


def _holds(text: str, phrase: str) -> bool:
    """A word may take an ending, but "no" is not in "know", nor "42" in "420" or "42.5"."""
    pattern = re.escape(phrase)
    if re.match("[0-9]", phrase):
        pattern = rf"(?<![0-9])(?<![0-9][.,]){pattern}"
    elif re.match("[a-z]", phrase):
        pattern = rf"(?<![a-z]){pattern}"
    if re.match("[0-9]", phrase[-1:]):
        pattern += r"(?![0-9]|[.,]0*[1-9]|,0)"
    elif re.match("[a-z]", phrase[-1:]):
        pattern += r"(?:e?[sd]|ing)?(?![a-z])"
    return re.search(pattern, text) is not None
