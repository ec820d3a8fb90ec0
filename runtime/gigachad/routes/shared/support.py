"""Whether a sentence supports a claim, judged by the edits that turn one into the other."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, filterfalse, groupby, pairwise

from gigachad.checks.words import FUNCTION_WORDS, word_set
from gigachad.core.faults import Fault, brief
from gigachad.routes.shared.misplaced import misplaced
from gigachad.routes.shared.statements import (
    BE,
    POSSESSIVES,
    PREPOSITIONS,
    PRONOUNS,
    RELATIVES,
    Statement,
    root_of,
)
from gigachad.routes.shared.tracing import Tracing

# What follows one of these in its clause is not stated as a fact without it.
_QUALIFIERS = frozenset(
    map(
        root_of,
        word_set(
            """accuse allege allegedly almost argue assume attempt barely believe chance claim
            denied deny dispute doubt expect fail fake false falsely fear few fewer former half
            hardly hope imagine insist least less likely may more most must myth perhaps
            possibility possibly predict probably propose rarely refuse reportedly rumor rumour
            second seldom should some supposedly suspect suspicion think third thought unclear
            unlikely untrue warn whether wish worry would
            wrongly"""
        ),
    )
)
_CONDITIONS = word_set("if unless without")
IsEarlier = Callable[[list[str]], bool]


def objection(source: Statement, claim: Statement, is_earlier: IsEarlier) -> Fault | None:
    """`is_earlier` says whether a previous sentence has a phrase, given as its roots."""
    edit = Tracing(source, claim)
    if source.is_question or not edit.places or 3 * len(edit.places) < len(claim.terms):
        return Fault("unsupported_claim", "is not in the source")
    for fault in chain(_additions(edit, is_earlier), _negations(edit), _omissions(edit)):
        return fault
    for index in misplaced(edit):
        if any(term.is_number for term in claim.terms[max(index - 2, 0) : index + 1]):
            return Fault("number_changed", "puts a number in another place or role")
        return Fault("unsupported_claim", "rearranges the source into another statement")
    if _is_fragment(edit):
        return Fault("unsupported_claim", "has the source's words, and is not a statement")
    return None


def _additions(edit: Tracing, is_earlier: IsEarlier) -> Iterator[Fault]:
    """New terms may only name what a pronoun stands for, or say whose the subject is."""
    known = edit.places.keys() | edit.implied
    for is_known, group in groupby(range(len(edit.claim.terms)), known.__contains__):
        indices = list(group)
        added = [edit.claim.terms[index] for index in indices]
        if not (is_known or (_has_room(edit, indices) and is_earlier([t.root for t in added]))):
            term = next((term for term in added if term.is_number), added[0])
            code = "number_changed" if term.is_number else "unsupported_claim"
            yield Fault(code, f"has {brief(term.word)}, which its sentence has not there")


def _has_room(edit: Tracing, indices: list[int]) -> bool:
    terms, added = edit.source.terms, [edit.claim.terms[index] for index in indices]
    previous, following = edit.places.get(indices[0] - 1), edit.places.get(indices[-1] + 1)
    if following is not None:
        shares_subject = edit.source.opens_clause(following) and terms[0].follows(PRONOUNS)
        is_turned = edit.claim.terms[indices[-1] + 1].is_passive  # "Fed it" as "the cat was fed".
        if terms[following].follows(PRONOUNS) or (
            is_turned and not PRONOUNS.isdisjoint(terms[following].after)
        ):
            return True
        if previous is None:
            return following == 0 or (shares_subject and not terms[following].follows(RELATIVES))
    if previous is None or any(term.is_number for term in added):
        return False
    # "Fed it", "its day" as "a day on Mars", and "she built" as "built by Ann".
    moved = PRONOUNS if "by" in added[0].before else POSSESSIVES
    return not PRONOUNS.isdisjoint(terms[previous].after) or (
        terms[previous].follows(moved) and added[0].follows(PREPOSITIONS)
    )


def _negations(edit: Tracing) -> Iterator[Fault]:
    terms = edit.source.terms
    claimed: Counter[int] = Counter()
    pending = clause = 0
    for index, term in enumerate(edit.claim.terms):
        pending += term.negations
        if index in edit.places:
            clause = terms[edit.places[index]].clause
            claimed[clause] += pending
            pending = 0
    claimed[clause] += pending
    for clause, end in edit.ends.items():
        span = edit.source.clauses[clause]
        denied = [at for at in range(span.start, end + 1) if terms[at].negations]
        if sum(terms[at].negations for at in denied) != claimed[clause]:
            yield Fault("negation_changed", "adds or drops a negation")
        # "Does not sail on Sundays" does not say "does not sail".
        for at in range(denied[0], span.stop) if denied else ():
            if terms[at].word == "or":
                break
            if at not in edit.taken:
                yield Fault("negation_changed", f"drops {brief(terms[at].word)} from a denial")


def _omissions(edit: Tracing) -> Iterator[Fault]:
    terms = edit.source.terms
    for span in edit.source.clauses:
        if terms[span.start].follows(_CONDITIONS) and span.start not in edit.taken:
            yield Fault("unsupported_claim", "drops a condition")
    for clause, end in edit.ends.items():
        span = edit.source.clauses[clause]
        is_denial = any(terms[at].negations for at in span)
        for at in filterfalse(edit.taken.__contains__, span):
            term = terms[at]
            is_month = term.word == "may" and term.follows(PREPOSITIONS)
            qualifies = term.root in _QUALIFIERS and at < end and not is_month
            binds = term.word == "off" or (term.word == "or" and not is_denial)
            if qualifies or (binds and not edit.taken.isdisjoint((at - 1, at + 1))):
                yield Fault("unsupported_claim", f"drops {brief(term.word)}")


def _is_fragment(edit: Tracing) -> bool:
    """An amount from the middle of a clause, or a heap of words with no small ones."""
    own, words = edit.claim.terms, edit.claim.words
    if len(own) == 2 and own[0].is_number and not edit.source.opens_clause(min(edit.taken)):
        return not (own[1].is_past or own[1].follows(BE))
    if len(words) < 5 or not FUNCTION_WORDS.isdisjoint(words):
        return False
    pairs = set(pairwise(words))
    return len(pairs & set(pairwise(edit.source.words))) < len(pairs) / 3
