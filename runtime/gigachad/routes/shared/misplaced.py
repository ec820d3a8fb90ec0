"""Terms that a claim takes from its sentence, but gives another role or neighbour."""

from collections.abc import Iterator
from itertools import pairwise

from gigachad.checks.words import word_set
from gigachad.routes.shared.statements import (
    BE,
    CONJUNCTIONS,
    LINKS,
    PREPOSITIONS,
    PRONOUNS,
    RELATIVES,
    Term,
    root_of,
)
from gigachad.routes.shared.tracing import Tracing

_REPORTS = frozenset(
    map(root_of, word_set("announce confirm find know known note report reveal say show state"))
)
_PHRASE_STARTS = PREPOSITIONS | word_set("a an the")
_NEW_SUBJECT = word_set("although because though when whereas while ;")
_HAVE = word_set("had has have")
_TIMES = word_set("last next today tomorrow yesterday")
_NEARBY = 8


def misplaced(edit: Tracing) -> Iterator[int]:
    """Their indices in the claim."""
    terms = edit.source.terms
    turned: set[int] = set()
    for index, at in edit.places.items():
        if _changes_link(edit, index) or _loses_head(edit, index):
            yield index
        if _changes_voice(edit, index):
            if edit.places.get(index - 1, -1) > at or _names_object(edit, index):
                turned.add(terms[at].clause)
            elif not edit.source.opens_clause(at):
                yield index
    # Each clause is drawn on once, and one phrase in it may move, unless its voice has turned.
    left: set[int] = set()
    moved: set[int] = set()
    run_start = min(edit.places)
    for (_, previous), (index, at) in pairwise(edit.places.items()):
        clause = terms[at].clause
        if clause != terms[previous].clause:
            left.add(terms[previous].clause)
            if clause in left - turned or _joins_badly(edit, previous, index):
                yield index
        elif at != previous + 1 and _skips_badly(edit, previous, at):
            yield index
        elif at < previous and clause not in turned:
            if clause in moved or not _may_move(edit, run_start, previous, index):
                yield index
            moved.add(clause)
        if at != previous + 1:
            run_start = index


def _lead(edit: Tracing, index: int) -> int:
    """Where a term's phrase starts in the source, if the claim has dropped an adjective from it."""
    at = edit.places[index]
    if edit.claim.terms[index].follows(_PHRASE_STARTS):
        for _ in range(2):
            if not (edit.source.terms[at].before or _is_attached(edit, at)):
                at -= 1
    return at


def _is_attached(edit: Tracing, at: int) -> bool:
    return edit.source.opens_clause(at) or at - 1 in edit.taken


def _changes_link(edit: Tracing, index: int) -> bool:
    """As "to" for "from", or "cuts" for "plans to cut"."""
    terms, term, at = edit.source.terms, edit.claim.terms[index], _lead(edit, index)
    if "because" in term.before and "because" not in terms[at].before:
        return True
    if "will" in terms[at].before and "will" not in term.before and term.is_past:
        return True
    own, theirs = LINKS.intersection(term.before), LINKS.intersection(terms[at].before)
    if own == theirs:
        return False
    if not theirs:  # "To Oslo and Rome" as "to Rome".
        listed = edit.source.clause_at(at - 1)[-3:] if at and edit.source.opens_clause(at) else ()
        return not any(terms[each].follows(own) for each in listed)
    if not own and theirs == {"with"}:  # "Opened with 30 beds" as "has 30 beds".
        return not term.follows(_HAVE)
    if term.is_number and not own and "was" in term.before:  # "Slowed to 3%" as "was 3%".
        return not (theirs <= {"from", "to"} and (terms[at - 1].is_past or "to" not in theirs))
    # In "if it fails", the link has gone to the name that stands for the pronoun.
    return not (index and index - 1 not in edit.places and terms[at].follows(PRONOUNS))


def _loses_head(edit: Tracing, index: int) -> bool:
    """As "the bank" for "the head of the bank", or "it is so" for "they say that it is so"."""
    terms, term, at = edit.source.terms, edit.claim.terms[index], _lead(edit, index)
    if _is_attached(edit, at) or term.follows(PREPOSITIONS):
        return False
    if term.is_number:  # "14 of the 20 schools" as "20 schools".
        return "of" in terms[at].before and terms[at - 1].is_number
    stop = edit.source.clause_at(at).stop
    if stop in edit.taken and terms[stop].follows(RELATIVES | PRONOUNS):
        return False  # "In Oslo, which is cold" as "Oslo is cold".
    if index:
        return "of" in terms[at].before
    if not terms[at].before and len(edit.source.places[term.root]) > 1:
        return True  # "Prices fell", from "food prices rose and fuel prices fell".
    if "that" in terms[at].before:
        return terms[at - 1].root not in _REPORTS
    return terms[at].follows(PREPOSITIONS - {"by"})


def _changes_voice(edit: Tracing, index: int) -> bool:
    """Whether a verb with an object has become passive, or the reverse."""
    at, term = edit.places[index], edit.claim.terms[index]
    # "Founded in 1887," is passive without a word to show it.
    is_reduced = edit.source.opens_clause(at) and term.is_past and not term.is_passive
    if term.is_passive == edit.source.terms[at].is_passive and not is_reduced:
        return False
    active, verb = (edit.source, at) if term.is_passive else (edit.claim, index)
    return verb + 1 in active.clause_at(verb) and not active.terms[verb + 1].follows(PREPOSITIONS)


def _names_object(edit: Tracing, index: int) -> bool:
    verb = edit.source.terms[edit.places[index]]
    return index - 1 not in edit.places and not PRONOUNS.isdisjoint(verb.after)


def _joins_badly(edit: Tracing, previous: int, index: int) -> bool:
    """A claim goes on from the start of another clause, and with that clause's own subject."""
    terms, at = edit.source.terms, edit.places[index]
    old, new = edit.source.clause_at(previous), edit.source.clause_at(at)
    opener = terms[new.start]
    shares_verb = len(old) == 1 and new.start == old.stop and "and" in opener.before
    if not (new.start in edit.taken or shares_verb or terms[at].follows(PRONOUNS)):
        return True
    if opener.follows(RELATIVES) and new.start > previous:
        return new.start - 1 not in edit.taken
    is_object = previous == old[-1] and old.start not in edit.taken
    keeps_joint = edit.claim.terms[index].follows(CONJUNCTIONS)
    if is_object and opener.follows(CONJUNCTIONS) and not (opener.follows(PRONOUNS) or keeps_joint):
        return True
    skipped = edit.source.clauses[terms[previous].clause + 1 : opener.clause]
    return not _has_subject(opener) and any(_has_subject(terms[span.start]) for span in skipped)


def _has_subject(opener: Term) -> bool:
    return not opener.follows(PRONOUNS) and (
        opener.follows(_NEW_SUBJECT) or ("the" in opener.before and opener.follows(CONJUNCTIONS))
    )


def _skips_badly(edit: Tracing, previous: int, at: int) -> bool:
    """Whether a term that is left out has the better right to the one at `at`."""
    terms = edit.source.terms
    stop = at if at > previous else edit.source.clause_at(at).stop
    near = range(previous + 1, stop)[:_NEARBY]
    dropped = [terms[each] for each in near if each not in edit.taken]
    reports = any(term.root in _REPORTS and not term.follows(_PHRASE_STARTS) for term in dropped)
    if at > previous and (reports or any("that" in term.before for term in dropped[1:])):
        return True  # "Police said a man was held" as "police were held".
    role = PREPOSITIONS.intersection(terms[at].before)
    if terms[at].is_number and role:
        return any(term.is_number and term.follows(role) for term in dropped)
    if at < previous or not terms[previous].is_number or terms[previous].after[:1] == ["of"]:
        return False
    return any(term.is_like(terms[previous]) if role else term.is_number for term in dropped)


def _may_move(edit: Tracing, run_start: int, previous: int, index: int) -> bool:
    """Whether a term may follow the run of terms that came after it in the source."""
    terms = edit.source.terms
    own_first, own = edit.claim.terms[run_start], edit.claim.terms[index]
    first, term = terms[edit.places[run_start]], terms[edit.places[index]]
    return (
        (own.follows(PREPOSITIONS) and term.follows(PREPOSITIONS))
        or (own_first.follows(PREPOSITIONS) and first.follows(PREPOSITIONS))
        or not _TIMES.isdisjoint((first.word, term.word))
        # "Battery life" as "the life of the battery", and the reverse.
        or ("of" in own.before and not first.before and not first.is_past)
        or ("of" in first.before and not own.before and not terms[previous].is_past)
        # "Lima is the capital" as "the capital is Lima".
        or (own.follows(BE) and first.follows(BE) and "the" in first.before)
    )
