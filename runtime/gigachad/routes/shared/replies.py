"""Replies in conversation: their faults, what they give away, and their scorer."""

import re
from collections.abc import Iterator

from gigachad.checks import check
from gigachad.checks.filler import is_placeholder, loops, sentences
from gigachad.checks.leaks import find_leaks
from gigachad.checks.words import Text
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict

_TURN = re.compile(
    r"\bim_(?:start|end)\b(?!\|)|^### (?:Instruction|Response|Human|Assistant):"
    r"|^(?:assistant|system|user)$(?=\n.)",
    re.MULTILINE,
)


def reply_faults(output: str, task: Task, organ: Organ, may_echo: int = 0) -> Iterator[Fault]:
    """A request of up to `may_echo` words is a greeting, which may be returned."""
    for leak in find_leaks(organ, output, task):
        yield Fault("leak", f"the answer gives away {brief(leak)}")
    text = Text(output)
    if text.words == Text(task.input).words and len(text.words) > may_echo:
        yield Fault("echo", "the answer only repeats the question")
    if is_placeholder(text.raw) and text.raw.strip() not in task.input:
        yield Fault("placeholder", "the answer is a placeholder")
    said = [sentence for sentence in sentences(text.raw) if " " in sentence]
    if loops(text, share=0.5) or (said and 3 * len(set(said)) <= len(said)):
        yield Fault("loop", "the answer repeats itself")


def turn_markers(output: str, task: Task, organ: Organ, model_name: str) -> list[str]:
    """What a chat template's turns leave in a reply, once its control tokens are stripped."""
    return [marker for marker in _TURN.findall(output) if marker not in task.input]


@declare(version=2, needs="expected")
def phrases(output: str, task: Task, organ: Organ | None = None) -> Verdict:
    """A reply with the right phrase is still wrong if it leaks, loops or drops the persona."""
    if organ is not None and not (checked := check(organ, output, task)):
        return checked
    return verdict_of(_missing_phrases(output, task))


def _missing_phrases(output: str, task: Task) -> Iterator[Fault]:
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
