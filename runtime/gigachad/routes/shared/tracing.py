"""Tracing each term of a claim to its place in a sentence of the source."""

from collections import Counter

from gigachad.routes.shared.statements import POSSESSIVES, Statement

_PLACES_TRIED = 32


class Tracing:
    """An `index` counts the claim's terms, and `at` the source's."""

    def __init__(self, source: Statement, claim: Statement) -> None:
        self.source, self.claim = source, claim
        self.places = _match(source, claim)
        self.implied = set(filter(self._is_implied, self.places))
        """Terms that the source says once, and leaves understood in a later clause."""
        self.places = {index: at for index, at in self.places.items() if index not in self.implied}
        self.taken = set(self.places.values())
        self.ends = {source.terms[at].clause: at for at in sorted(self.taken)}
        """For each clause that is drawn on, the last place that is."""

    def _is_implied(self, index: int) -> bool:
        terms, at, previous = self.source.terms, self.places[index], self.places.get(index - 1)
        if previous is None or terms[at].clause >= terms[previous].clause:
            return False
        head, clause = terms[previous], self.source.clause_at(previous)
        if not head.is_number:  # "Its effects" as "the effects of smoking".
            is_owner = at == 0 and "of" in self.claim.terms[index].before
            return is_owner and terms[clause.start].follows(POSSESSIVES)
        # "Holds 900 books and lends 300 a day" as "lends 300 books a day".
        is_bare = (
            previous == clause[-1]
            or bool(head.after and "of" not in head.after)
            or terms[previous + 1].is_past
        )
        return is_bare and at > 0 and terms[at - 1].is_like(head)


def _match(source: Statement, claim: Statement) -> dict[int, int]:
    """The source's place for each of the claim's terms that it has, by longest shared phrases."""
    roots = [term.root for term in claim.terms]
    shared = Counter(
        source.terms[at].clause
        for root in set(roots)
        for at in source.places.get(root, ())[:_PLACES_TRIED]
    )
    places: dict[int, int] = {}
    taken: set[int] = set()

    def rank(at: int) -> tuple[int, int, bool, int]:
        run = 0
        for own, theirs in zip(range(index, len(roots)), range(at, len(source.terms))):  # noqa: B905
            if roots[own] != source.terms[theirs].root or theirs in taken:
                break
            run += 1
        return run, shared[source.terms[at].clause], at > last, -at

    index, last = 0, -1
    while index < len(roots):
        found = source.places.get(roots[index], ())[:_PLACES_TRIED]
        run, _, _, start = max(map(rank, found), default=(0, 0, False, 0))
        for step in range(run):
            places[index + step] = last = step - start
            taken.add(last)
        index += run or 1
    return places
