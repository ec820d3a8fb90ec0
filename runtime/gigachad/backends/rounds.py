"""Likelihoods on torch: a batch reads its stems once, then a branch of each in every round."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from threading import Event
from typing import Any, Protocol

from gigachad.backends.question import Question, Tokens, in_batches

Targets = dict[int, list[tuple[int, int]]]
"""By place in a branch, the row and the choice of each token that is predicted there."""


class Reader(Protocol):
    """A model that has read the questions' opening."""

    def fits(self, questions: list[Question]) -> bool: ...

    def read_stems(self, questions: list[Question]) -> None: ...

    def read_branches(self, branches: list[list[int]]) -> Iterator[Any]:
        """Logits of [rows, places, vocabulary], some places at a time. Only the stems are kept."""


def padded(rows: Sequence[Sequence[int]], filler: int) -> list[list[int]]:
    """On the right, where no earlier token can see it."""
    width = max(map(len, rows))
    return [[*row, *[filler] * (width - len(row))] for row in rows]


def weigh_in_rounds(reader: Reader, questions: list[Question], cancel: Event) -> Iterator[Question]:
    ordered = sorted(questions, key=lambda question: (-len(question.stem), -question.width))
    for batch in in_batches(ordered, reader.fits):
        if cancel.is_set():
            return
        started = time.perf_counter()
        reader.read_stems(batch)
        for branches in zip_longest(*(question.branches for question in batch), fillvalue=()):
            if cancel.is_set():
                return
            _round(reader, batch, branches)
        for question in batch:
            question.seconds = (time.perf_counter() - started) / len(batch)
        yield from batch


def _round(reader: Reader, batch: list[Question], branches: Sequence[Tokens]) -> None:
    targets: Targets = defaultdict(list)
    for row, (question, branch) in enumerate(zip(batch, branches, strict=True)):
        for choice in question.branches.get(branch, ()):
            for place in range(len(question.choices[choice])):
                targets[place].append((row, choice))
    start = 0
    # The padding is a real token, as a special one may mean something to the model.
    for logits in reader.read_branches(padded(branches, batch[0].prompt[-1])):
        wanted = [
            (row, choice, place)
            for place in range(start, start + logits.shape[1])
            for row, choice in targets[place]
        ]
        rows, places = [row for row, _, _ in wanted], [place - start for _, _, place in wanted]
        tokens = [batch[row].choices[choice][place] for row, choice, place in wanted]
        found = logits.float().log_softmax(-1)[rows, places, tokens].tolist()
        for (row, choice, _), likelihood in zip(wanted, found, strict=True):
            batch[row].totals[choice] += likelihood
        start += logits.shape[1]
