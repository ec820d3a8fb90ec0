"""The `claim_extractor` route: every claim is one that the source makes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from gigachad.checks.filler import is_placeholder, loops, sentences
from gigachad.checks.words import Text, word_set
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.object_lists import MAX_OBJECTS, parse_objects
from gigachad.routes.shared.statements import Statement
from gigachad.routes.shared.support import objection

_INSTRUCTION = re.compile(
    r"\A\s*(?:please )?(?:extract|list|find|pull|identify|what)\b[^.:?\n]{0,40}"
    r"\b(?:claims?|facts|statements)\b[^.:?\n]{0,40}[.:?\n]",
    re.IGNORECASE,
)
# In "taller than Ben Nevis. It ...", the pronoun is not Ben Nevis.
_ASIDES = word_set("after before despite except than unlike")
_CANDIDATES = 4


class _Source:
    def __init__(self, text: str) -> None:
        self.text = Text(_INSTRUCTION.sub("", text))
        # A single line break is a wrapped line, unless a bullet or a capital follows.
        unwrapped = re.sub(r"\n(?=[a-z])", " ", self.text.raw)
        self.statements = [Statement(sentence) for sentence in sentences(unwrapped)]
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        self._phrases: dict[tuple[str, ...], int] = {}
        """The first sentence with each root, or pair of roots, that a pronoun may stand for."""
        for place, statement in enumerate(self.statements):
            for root in statement.places:
                self._places[root].append(place)
            roots = ["" if term.follows(_ASIDES) else term.root for term in statement.terms]
            for phrase in (*zip(roots), *pairwise(roots)):
                self._phrases.setdefault(phrase, place)

    def objection(self, claim: Statement) -> Fault | None:
        """None if a sentence supports the claim; otherwise what the nearest one has against it."""
        overlap = Counter(at for root in claim.places for at in self._places.get(root, ()))
        objections = [
            objection(self.statements[place], claim, partial(self._is_before, place))
            for place, _ in overlap.most_common(_CANDIDATES)
        ]
        if None in objections:
            return None
        return objections[0] if objections else Fault("unsupported_claim", "is not in the source")

    def _is_before(self, place: int, roots: list[str]) -> bool:
        phrases = (*zip(roots), *pairwise(roots))
        return all(self._phrases.get(phrase, place) < place for phrase in phrases)


@declare(version=1)
def verify_claims(output: str, task: Task, organ: Organ) -> Verdict:
    claims = [Text(item["claim"]) for item in parse_objects(output, claim=str)]
    if sum(len(sentences(claim.raw)) for claim in claims) > MAX_OBJECTS:
        return Verdict(False, "too_large", f"the claims have over {MAX_OBJECTS} sentences")
    return verdict_of(_faults(claims, _Source(task.input)))


def _faults(claims: list[Text], source: _Source) -> Iterator[Fault]:
    seen: set[str] = set()
    for index, claim in enumerate(claims):
        place = f"[{index}].claim"
        if not claim.words or is_placeholder(claim.raw):
            yield Fault("placeholder", f"{place} is a placeholder")
        elif claim.spaced in seen or (loops(claim) and not source.text.holds(claim)):
            yield Fault("loop", f"{place} is a repetition")
        elif len(source.statements) > 1 and claim.holds(source.text):
            yield Fault("echo", f"{place} is the whole source")
        elif len(claim.words) < 2 or _weight(Statement(claim.raw)) < 2:
            yield Fault("too_short", f"{place} ({brief(claim.raw)}) states nothing")
        else:
            for sentence in sentences(claim.raw):
                if fault := source.objection(Statement(sentence)):
                    yield Fault(fault.code, f"{place} {fault.reason}")
                    break
        seen.add(claim.spaced)


def _weight(claim: Statement) -> int:
    return sum(1 + term.negations for term in claim.terms)
