"""Adding up drift. Only three numbers are kept of each task, and the few tokens that moved most."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest
from math import fsum
from typing import Any

from gigachad.core.divergence import Divergence, TaskShift, TokenShift
from gigachad.core.errors import GigachadError
from gigachad.core.progress import progress
from gigachad.probes.drift.passages import Passage
from gigachad.probes.drift.reading import Step, require_one_tokenizer, steps_of
from gigachad.results.clustered import clustered_mean

_WORST = 5
_CONTEXT_TOKENS = 8


@dataclass(slots=True)
class _Sums:
    kl: float = 0.0
    agreed: int = 0
    tokens: int = 0


class Tally:
    def __init__(self) -> None:
        self._tasks: dict[str, _Sums] = defaultdict(_Sums)
        self._tokens: list[TokenShift] = []

    def add(self, reference: Any, candidate: Any, passages: Iterable[Passage]) -> "Tally":
        require_one_tokenizer(reference, candidate)
        for passage in passages:
            steps, sums = steps_of(reference, candidate, passage), self._tasks[passage.task]
            sums.kl += fsum(step.kl for step in steps)
            sums.agreed += sum(step.agrees for step in steps)
            sums.tokens += len(steps)
            worst = nlargest(_WORST, enumerate(steps), key=lambda pair: pair[1].kl)
            shifts = [_shift(reference, passage, at, step) for at, step in worst if step.kl]
            self._tokens = nlargest(_WORST, self._tokens + shifts, key=lambda shift: shift.kl)
            progress.show(f"drift: read {len(self._tasks):,} tasks")
        return self

    def divergence(self) -> Divergence:
        if not (tasks := self._tasks):
            raise GigachadError("there is no answer of an organ's own model to measure drift on")
        sizes = [sums.tokens for sums in tasks.values()]
        kl = clustered_mean([sums.kl for sums in tasks.values()], sizes)
        agreement = clustered_mean([sums.agreed for sums in tasks.values()], sizes)
        worst = nlargest(_WORST, tasks.items(), key=lambda pair: pair[1].kl / pair[1].tokens)
        return Divergence(
            kl=kl.value,
            kl_standard_error=kl.error,
            kl_interval=kl.positive_interval,
            top_token_agreement=agreement.value,
            top_token_agreement_interval=agreement.share_interval,
            tasks=len(tasks),
            tokens=sum(sizes),
            worst_tasks=[
                TaskShift(
                    task=task,
                    kl=sums.kl / sums.tokens,
                    top_token_agreement=sums.agreed / sums.tokens,
                    tokens=sums.tokens,
                )
                for task, sums in worst
                if sums.kl
            ],
            worst_tokens=self._tokens,
        )


def _shift(reference: Any, passage: Passage, at: int, step: Step) -> TokenShift:
    decode, answer = reference.chat.decode, list(passage.answer)
    return TokenShift(
        task=passage.task,
        position=at,
        after=decode(answer[max(0, at - _CONTEXT_TOKENS) : at]),
        token=decode([answer[at]]),
        kl=step.kl,
        reference_probability=step.reference_probability,
        candidate_probability=step.candidate_probability,
        candidate_top_token=decode([step.candidate_top]),
    )
