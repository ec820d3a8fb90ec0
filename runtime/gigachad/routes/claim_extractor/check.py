"""The `claim_extractor` route: each claim's words, numbers and negations are the source's.

So a synonym fails. Word order is left to the scorer, and coverage is not judged.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from gigachad.checks.filler import is_placeholder, loops, sentences
from gigachad.checks.words import FUNCTION_WORDS, Text, stem
from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.numbers import NUMBER, is_negation, multiplied, value_of
from gigachad.routes.shared.object_lists import MAX_OBJECTS, parse_objects

_CLAUSE_END = re.compile(r"[,;:](?!\d)| (?:and|but|or|while) ")
_SYMBOLS = str.maketrans({"%": "% percent ", "$": "dollars $", "€": "euros €", "£": "pounds £"})
_CANDIDATES = 4


class _Sentence:
    """Its terms: the stems of its words that carry meaning, and its numbers as `#VALUE`."""

    def __init__(self, raw: str) -> None:
        self.terms: set[str] = set()
        self.denied: set[str] = set()
        """The first term after each negation."""
        self.counted: defaultdict[str, set[str]] = defaultdict(set)
        """For each number, the terms that follow it in its clause."""
        for clause in _CLAUSE_END.split(multiplied(raw).translate(_SYMBOLS)):
            number, denying = "", False
            for term in _terms(clause):
                if term and denying:
                    self.denied.add(term)
                if term.startswith("#"):
                    number = term
                elif term and number:
                    self.counted[number].add(term)
                denying = not term
                self.terms.add(term)
        self.terms.discard("")
        self.numbers = {term for term in self.terms if term.startswith("#")}

    def has_numbers_of(self, claim: "_Sentence") -> bool:
        """It has each, and none has lost a word of its own for one of another number's."""
        counted = set().union(*self.counted.values())
        for number, said in claim.counted.items():
            own = self.counted.get(number, set())
            if own - said and (said - own) & counted:
                return False
        return claim.numbers <= self.numbers


def _terms(clause: str) -> Iterator[str]:
    """In order, with "" for a negation."""
    for index, part in enumerate(re.split(f"({NUMBER.pattern})", clause, flags=NUMBER.flags)):
        if index % 2:
            yield f"#{float(value_of(part))}"
            continue
        for word in Text(part).words:
            if is_negation(word):
                yield ""
            elif word not in FUNCTION_WORDS:
                yield stem(word)


class _Source:
    def __init__(self, text: str) -> None:
        self.text = Text(text)
        # A single line break is a wrapped line, unless a bullet or a capital follows.
        self.sentences = list(map(_Sentence, sentences(re.sub(r"\n(?=[a-z])", " ", text))))
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, sentence in enumerate(self.sentences):
            for term in sentence.terms:
                self._places[term].append(place)

    def objection(self, claim: _Sentence) -> Fault | None:
        overlap = Counter(at for term in claim.terms for at in self._places.get(term, ()))
        if not overlap or any(term not in self._places for term in claim.terms - claim.numbers):
            return Fault("unsupported_claim", "has words that are not in the source")
        nearest = sorted(overlap, key=lambda at: (-overlap[at], at))[:_CANDIDATES]
        # One word less is allowed, for the name that a pronoun stands for.
        near = [self.sentences[at] for at in nearest if overlap[at] >= overlap[nearest[0]] - 1]
        if not any(sentence.has_numbers_of(claim) for sentence in near):
            return Fault("number_changed", "has a number that the source does not give it")
        denied = claim.terms & set().union(*(sentence.denied for sentence in near))
        if claim.denied and (not denied or len(claim.denied) > max(len(s.denied) for s in near)):
            return Fault("negation_changed", "adds a negation")
        affirmed = set().union(*(sentence.terms - sentence.denied for sentence in near))
        if not claim.denied and denied - affirmed:
            return Fault("negation_changed", "drops a negation")
        return None


@declare(version=2)
def verify_claims(output: str, task: Task) -> Verdict:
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
        elif len(source.sentences) > 1 and claim.holds(source.text):
            yield Fault("echo", f"{place} is the whole source")
        elif len(claim.words) < 2 or (len(claim.words) < 3 and len(claim.stems) < 2):
            yield Fault("too_short", f"{place} ({brief(claim.raw)}) states nothing")
        else:
            for sentence in sentences(claim.raw):
                if fault := source.objection(_Sentence(sentence)):
                    yield Fault(fault.code, f"{place} {fault.reason}")
                    break
        seen.add(claim.spaced)
