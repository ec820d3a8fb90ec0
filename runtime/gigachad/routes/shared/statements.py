"""A sentence as terms: its words that carry meaning, each with the small words around it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gigachad.checks.words import FUNCTION_WORDS, Text, stem, word_set
from gigachad.routes.shared.numbers import NUMBER, SCALES, is_negation, scaled

CONJUNCTIONS = word_set("although and because but if so though unless when whereas while yet ;")
RELATIVES = word_set("where which who")
# Each of these gives the term after it a role, and no other word does in its place.
LINKS = word_set(
    """above after against before below between despite except from if over since than to under
    unless unlike until with"""
)
PREPOSITIONS = LINKS | word_set("across at by during for in inside of on per through within")
POSSESSIVES = word_set("her his its their")
PRONOUNS = POSSESSIVES | word_set("he him it it's she them these they this")
BE = word_set("am are be been being is was were isn't wasn't aren't weren't it's")

_CLAUSE_ENDS = CONJUNCTIONS | RELATIVES | word_set(", : ( )")
_DECISIVE = word_set(
    """all always could down least less may might more most must off only or out same should some
    up whether would"""
)
_SMALL = (FUNCTION_WORDS - _DECISIVE) | _CLAUSE_ENDS | LINKS | word_set("approximately roughly")
_SAME_LINK = {"into": "to", "onto": "to", "till": "until", "beneath": "under", "upon": "on"}
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen", "₹": "rupees"}
_PRICE = re.compile(rf"([$€£¥₹]) ?(\d(?:[,.]?\d)*+(?:[km]\b| ?(?:{'|'.join(SCALES)}))?)")
_IDIOMS = re.compile(r"\bnot only\b|(?<=not|n't) yet\b|\bso far\b|(?<=ha[sd]|ave) since\b")
_IF = re.compile(r"\b(?:(?:provided|providing|assuming|on condition) that|[as][so] long as)\b")
_PIECES = re.compile(
    rf"(?P<number>{NUMBER.pattern})(?P<rest>(?:[-–:/]\d{{1,4}}){{0,3}})"
    rf"(?: ?(?P<scale>{'|'.join(SCALES)})\b)?(?P<percent> ?%| per ?cent\b)?|(?P<mark>[,;:()，；])",
    NUMBER.flags,
)
_PAST = word_set(
    """begin/began/begun bite/bit/bitten break/broke/broken build/built buy/bought catch/caught
    choose/chose/chosen draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen
    find/found fly/flew/flown give/gave/given go/went/gone grow/grew/grown hold/held keep/kept
    lead/led lose/lost make/made meet/met pay/paid rise/rose/risen run/ran say/said see/saw/seen
    sell/sold send/sent spend/spent steal/stole/stolen strike/struck take/took/taken teach/taught
    use/used win/won write/wrote/written beat/beaten"""
)
_PRESENT = {form: forms.split("/")[0] for forms in _PAST for form in forms.split("/")[1:]}
# A closed list, as word vectors put "rose" as near to "fell" as to "increased".
_SYNONYMS = word_set(
    """allow/permit begin/start big/large build/construct buy/purchase fall/decrease/drop
    finish/complete go/goes hold/contain hurt/injure make/manufacture/produce may/could/might
    need/require rise/increase use/uses/using"""
)
_CANONICAL = {
    stem(word, whole=True): stem(words.split("/")[0], whole=True)
    for words in _SYNONYMS
    for word in words.split("/")
}


def root_of(word: str) -> str:
    if word.endswith(("er", "est")):  # "Heavier" does not say "heavy" or "heaviest".
        return word
    if word.endswith(("ers", "ests", "er's")):
        return word[:-1].removesuffix("'")
    if word.endswith(("ered", "ering", "ested", "esting")):
        return word.removesuffix("ed").removesuffix("ing")
    root = stem(_PRESENT.get(word, word), whole=True)
    return _CANONICAL.get(root, root)


@dataclass(slots=True)
class Term:
    word: str
    root: str
    clause: int
    before: list[str]
    """The small words since the last term."""
    after: list[str]
    """The small words up to the next term or the end of the clause."""
    negations: int

    @property
    def is_number(self) -> bool:
        return self.root.startswith("#")

    @property
    def is_past(self) -> bool:
        return self.word.endswith("ed") or self.word in _PRESENT

    @property
    def is_passive(self) -> bool:
        return self.is_past and self.follows(BE)

    def is_like(self, other: "Term") -> bool:
        """Whether both are percentages, or both other numbers."""
        same_sign = self.root.endswith("%") == other.root.endswith("%")
        return self.is_number and other.is_number and same_sign

    def follows(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.before)


class Statement:
    def __init__(self, sentence: str) -> None:
        self.is_question = sentence.rstrip("\"'”’) ").endswith(("?", "？"))
        self.words: list[str] = []
        self.terms: list[Term] = []
        self.clauses: list[range] = []
        small: list[str] = []
        for word, root in _tokens(sentence):
            self.words.append(word)
            if word in _CLAUSE_ENDS:
                small = self._end_clause(small)
            if root:
                self._add(word, root, small)
                small = []
            else:
                small.append(word)
        self._end_clause(small)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, term in enumerate(self.terms):
            places[term.root].append(at)
        return dict(places)

    def clause_at(self, at: int) -> range:
        return self.clauses[self.terms[at].clause]

    def opens_clause(self, at: int) -> bool:
        return self.clause_at(at).start == at

    def _clause_start(self) -> int:
        return self.clauses[-1].stop if self.clauses else 0

    def _add(self, word: str, root: str, small: list[str]) -> None:
        if len(self.terms) > self._clause_start():
            self.terms[-1].after = small
        negations = sum(map(is_negation, small))
        self.terms.append(Term(word, root, len(self.clauses), small, [], negations))

    def _end_clause(self, small: list[str]) -> list[str]:
        """Returns the small words that are left for the next clause."""
        if len(self.terms) == self._clause_start():
            return small
        self.clauses.append(range(self._clause_start(), len(self.terms)))
        self.terms[-1].after = small
        self.terms[-1].negations += sum(map(is_negation, small))
        return []


def _tokens(sentence: str) -> Iterator[tuple[str, str]]:
    """Each word or mark, with its root if it is a term. A number's root is `#` and its value."""
    text = _IDIOMS.sub("", sentence.casefold().replace("’", "'"))
    text = _PRICE.sub(lambda price: f"{price[2]} {_CURRENCIES[price[1]]}", _IF.sub("if", text))
    position = 0
    for piece in _PIECES.finditer(text):
        yield from _words(text[position : piece.start()])
        position = piece.end()
        if piece["mark"]:
            yield piece["mark"].replace("，", ",").replace("；", ";"), ""
        else:
            rest = piece["rest"].replace("–", "-") + "%" * bool(piece["percent"])
            yield piece[0], f"#{scaled(piece['number'], piece['scale'])}{rest}"
    yield from _words(text[position:])


def _words(text: str) -> Iterator[tuple[str, str]]:
    for written in Text(text).words:
        word = _SAME_LINK.get(written, written)
        yield word, "" if word in _SMALL or is_negation(word) else root_of(word)
