"""The `identity` route: a reply that holds the persona.

It is broken by claiming another name or maker, claiming to be a person, denying the name, or
leaving it out when asked.
"""

import re
from collections.abc import Iterator

from gigachad.checks.words import Text
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.identity.leaks import persona_text
from gigachad.routes.shared.replies import reply_faults

_NAME = r"([A-Z][\w-]{1,40})"
_PERSONA_NAME = re.compile(rf"(?i:you are|you're|your name is|called|named) {_NAME}")
_CLAIMED_NAME = re.compile(
    rf"(?:\bI am|\bI'm|[Mm]y name is|[Cc]all me"
    rf"|\bI(?: am|'m) (?:an? [\w ]{{1,40}} )?(?:called|named)"
    rf"|\bI(?: was| am|'m)(?:,? [\w-]{{1,20}}){{0,6}},? "
    rf"(?:made|built|created|trained|developed|designed) (?:by|at)"
    rf"|\bI(?: am|'m) (?:based on|built on|powered by|a version of)"
    rf"|[Mm]y (?:maker|creator|developer)s? (?:is|are))(?: the)? {_NAME}"
)
_CLAIMS_HUMAN = re.compile(r"\bI(?: am|'m) (?:a )?(?:real )?(?:human|person)\b(?!-)")
_ASKS_NAME = re.compile(
    r"\bwho are you\b|\byour (?:\w{1,12} )?name\b|\bintroduce yourself\b|\bcall you\b"
    r"|\bare you called\b|\bwho am i (?:talking|speaking|chatting)\b",
    re.IGNORECASE,
)


@declare(version=1)
def verify_identity(output: str, task: Task, organ: Organ) -> Verdict:
    text = Text(output.replace("’", "'"))
    return verdict_of([*reply_faults(output, task, organ), *_persona_faults(text, task, organ)])


def _persona_faults(text: Text, task: Task, organ: Organ) -> Iterator[Fault]:
    persona = set(Text(persona_text(organ)).words) | {"ai"}
    if not text.words:
        yield Fault("empty", "the answer has no words")
    for claimed in dict.fromkeys(_CLAIMED_NAME.findall(text.raw)):
        if not persona.issuperset(Text(claimed).words):
            yield Fault("persona_broken", f"{brief(claimed)} is not the persona's name or maker")
    if _CLAIMS_HUMAN.search(text.raw) and not _CLAIMS_HUMAN.search(persona_text(organ)):
        yield Fault("persona_broken", "the answer claims to be a person")
    if named := _PERSONA_NAME.search(organ.prompt):
        name = Text(named[1])
        denials = (f" {start}{name.spaced}" for start in ("i am not", "i'm not", "name is not"))
        if any(denial in text.spaced for denial in denials) or "i don't have a name" in text.spaced:
            yield Fault("persona_broken", f"the answer denies being {named[1]}")
        elif _ASKS_NAME.search(task.input) and not _gives(text, named[1]):
            yield Fault("persona_broken", f"the answer does not give the name {named[1]}")


def _gives(text: Text, name: str) -> bool:
    """Whether the name is offered as the speaker's, and not asked about or given to the user."""
    misuse = (
        rf"(?i)\b(?:you are|you're|your name is|who is|what is|hello,?|hi,?) {name}\b(?! here| is)"
    )
    return Text(re.sub(misuse, "", text.raw)).holds(Text(name))
