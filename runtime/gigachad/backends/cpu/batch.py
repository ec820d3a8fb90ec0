"""Decoding many answers over one shared prefix, refilling the batch as they end."""

import time
from collections.abc import Iterator
from threading import Event

import numpy as np

from gigachad.backends.cpu.answer import Answer
from gigachad.backends.cpu.drafting import best_width
from gigachad.backends.cpu.network import Cache, Network, Prefix
from gigachad.core.progress import progress

MAX_SEQUENCES = 32
_MIN_CACHE_BYTES = 1_200_000_000


class Batch:
    def __init__(self, network: Network, prefix: Prefix, cancel: Event) -> None:
        self._network, self._prefix, self._cancel = network, prefix, cancel
        shape = network.shape
        self._cache = Cache(shape, 0)
        self._active: list[Answer] = []
        # A larger model needs a larger cache to batch at all, in step with its weights.
        weights = 4 * shape.num_hidden_layers * shape.hidden_size * shape.intermediate_size
        self._token_budget = max(_MIN_CACHE_BYTES, 2 * weights) // shape.cache_bytes_per_token

    def run(self, answers: Iterator[Answer]) -> Iterator[Answer]:
        """Yield each answer as it ends. `answers` is drawn on only as room appears."""
        upcoming = next(answers, None)
        while (upcoming or self._active) and not self._cancel.is_set():
            joining: list[Answer] = []
            while upcoming and self._has_room([*self._active, *joining, upcoming]):
                joining.append(upcoming)
                upcoming = next(answers, None)
            if joining:
                self._admit(joining)
            else:
                self._step()
                tokens = sum(len(answer.tokens) for answer in self._active)
                progress.show(f"writing answers, {len(self._active)} at once: {tokens:,} tokens")
            yield from self._release()

    def _has_room(self, answers: list[Answer]) -> bool:
        longest = max(len(a.prompt) - self._prefix.length + a.limit for a in answers)
        return len(answers) <= max(1, min(MAX_SEQUENCES, self._token_budget // longest))

    def _cached(self, answer: Answer) -> int:
        """How many positions of its slot are filled. The newest token has yet to be read."""
        return len(answer.prompt) - self._prefix.length + len(answer.tokens) - 1

    def _admit(self, joining: list[Answer]) -> None:
        everyone = [*self._active, *joining]
        self._cache.fit(len(everyone), max(map(self._cached, everyone)) + 1)
        scratch = Cache(self._network.shape)
        last_read, logits = None, np.empty(0, np.float32)
        for answer in joining:
            started = time.perf_counter()
            own = answer.prompt[self._prefix.length :] + answer.tokens
            if own != last_read:  # Samples of one prompt read it once.
                last_read = own
                for logits in self._network.read(own, scratch, self._prefix):  # noqa: B007
                    if self._cancel.is_set():
                        return
            self._cache.copy_slot(len(self._active), scratch, 0, len(own))
            self._active.append(answer)
            answer.advance(logits.copy(), [])
            answer.seconds += time.perf_counter() - started

    def _step(self) -> None:
        started = time.perf_counter()
        drafts = [answer.draft() for answer in self._active]
        width = best_width(drafts)
        guesses = [tokens[:width] for tokens, _ in drafts]
        tokens = np.zeros((len(self._active), 1 + width), np.int64)
        wanted: list[int] = []
        for slot, (answer, guess) in enumerate(zip(self._active, guesses, strict=True)):
            tokens[slot, : 1 + len(guess)] = [answer.tokens[-1], *guess]
            wanted += range(slot * (1 + width), slot * (1 + width) + 1 + len(guess))
        starts = [self._cached(answer) for answer in self._active]
        self._cache.fit(len(starts), max(starts) + 1 + width)
        logits = self._network.forward(tokens, starts, self._cache, self._prefix, wanted)
        for answer, guess in zip(self._active, guesses, strict=True):
            answer.advance(logits[: 1 + len(guess)], guess)
            logits = logits[1 + len(guess) :]
        for answer in self._active:
            answer.seconds += (time.perf_counter() - started) / len(self._active)

    def _release(self) -> Iterator[Answer]:
        """Move the last slot into each finished one, so that the live slots stay together."""
        for slot in reversed(range(len(self._active))):
            if (answer := self._active[slot]).finish_reason:
                last = self._active.pop()
                if last is not answer:
                    self._active[slot] = last
                    self._cache.copy_slot(slot, self._cache, len(self._active), self._cached(last))
                yield answer
