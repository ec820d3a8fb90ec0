"""Many answers in one batch. transformers runs the model, and chooses nothing."""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from threading import Event
from typing import Any

from gigachad.backends.answer import GrowingAnswer
from gigachad.backends.gpu import cache_tokens, unplanned_attention
from gigachad.backends.transformers.driver import Driver
from gigachad.backends.transformers.steps import Steps, replays_exactly
from gigachad.core.progress import progress

MAX_SEQUENCES = 32
_MAX_ON_CUDA = 128
_LEAST_SHARED = 32
_ALIGNMENT = 16  # Of a mask's rows, which torch would otherwise copy in every layer.


class Batcher(Driver):
    @cached_property
    def replays(self) -> bool:
        return self._on_cuda and self._shares and replays_exactly(self._model, self._cache_name)

    def batches(self, answers: dict[int, GrowingAnswer]) -> Iterator[dict[int, GrowingAnswer]]:
        """Prompts that start alike stay together. Where none may be padded, those of a length."""

        def place(index: int) -> tuple[int, list[int]]:
            prompt = answers[index].prompt
            return 0 if self._pads else len(prompt), prompt

        batch: dict[int, GrowingAnswer] = {}
        for index in sorted(answers, key=place):
            if batch and not self._fits([*batch.values(), answers[index]]):
                yield batch
                batch = {}
            batch[index] = answers[index]
        if batch:
            yield batch

    def _fits(self, answers: list[GrowingAnswer]) -> bool:
        lengths = {len(answer.prompt) for answer in answers}
        longest = max(lengths) + max(answer.limit for answer in answers)  # Finished rows run on.
        most = _MAX_ON_CUDA if self._on_cuda else MAX_SEQUENCES
        room = min(most, cache_tokens(self._model.device) // longest)
        even = self._pads or len(lengths) == 1
        return even and longest <= self._context and len(answers) <= room

    def run(self, answers: list[GrowingAnswer], cancel: Event) -> None:
        torch, device, chooser = self._torch, self._model.device, _Chooser(answers, cancel)
        prompts = [answer.prompt for answer in answers]
        shared, width = self._shared(prompts), max(map(len, prompts))
        # The padding repeats a real token, as a special one may mean something to the model.
        ids = [p[:shared] + p[-1:] * (width - len(p)) + p[shared:] for p in prompts]
        mask = [[1] * shared + [0] * (width - len(p)) + [1] * (len(p) - shared) for p in prompts]
        limit = max(answer.limit for answer in answers)
        with torch.inference_mode(), unplanned_attention():
            decode = self._step if self.replays else self._generate
            inputs = (torch.tensor(each, device=device) for each in (ids, mask))
            decode(*inputs, shared=shared, limit=limit, chooser=chooser)

    def _generate(
        self, ids: Any, mask: Any, *, shared: int, limit: int, chooser: "_Chooser"
    ) -> None:
        read = {}
        if shared:
            read[self._cache_name] = self._read(ids[:1, :shared])
            read[self._cache_name].batch_repeat_interleave(len(ids))
        self._model.generate(
            input_ids=ids,
            attention_mask=mask,
            max_new_tokens=limit,
            do_sample=False,
            use_cache=True,
            logits_processor=self._library.LogitsProcessorList([chooser.force]),
            stopping_criteria=self._library.StoppingCriteriaList([chooser.finished]),
            **read,
        )

    def _step(self, ids: Any, mask: Any, *, shared: int, limit: int, chooser: "_Chooser") -> None:
        room = -(-(ids.shape[1] + limit) // _ALIGNMENT) * _ALIGNMENT
        steps = Steps(self._model, self._cache_name, room, replay=self._on_cuda)
        for number, layer in enumerate(self._read(ids[:1, :shared]).layers if shared else ()):
            copies = (each.expand(len(ids), -1, -1, -1) for each in (layer.keys, layer.values))
            steps.cache.update(*copies, number)
        tokens = chooser.choose(steps.read(ids, mask, shared))
        while not chooser.over:
            tokens = chooser.choose(steps.feed(tokens))

    def _shared(self, prompts: list[list[int]]) -> int:
        if not self._shares or len(prompts) == 1:
            return 0
        alike = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*prompts, strict=False))
        length = sum(1 for _ in alike) - 1  # Each prompt keeps a token to get its logits from.
        return length if length >= _LEAST_SHARED else 0

    def _read(self, prefix: Any) -> Any:
        cache = self._library.DynamicCache(config=self._model.config)
        last = {"logits_to_keep": 1} if "logits_to_keep" in self._takes else {}
        self._model(input_ids=prefix, use_cache=True, **{self._cache_name: cache}, **last)
        return cache


class _Chooser:
    def __init__(self, answers: list[GrowingAnswer], cancel: Event) -> None:
        self._answers, self._cancel = answers, cancel
        self._started = time.perf_counter()

    @property
    def over(self) -> bool:
        return self._cancel.is_set() or all(answer.finish_reason for answer in self._answers)

    def choose(self, scores: Any) -> list[int]:
        active = [answer for answer in self._answers if not answer.finish_reason]
        tokens = [
            0 if answer.finish_reason else answer.choose(logits) or 0
            for answer, logits in zip(self._answers, scores.float().cpu().numpy(), strict=True)
        ]
        started, self._started = self._started, time.perf_counter()
        for answer in active:
            answer.seconds += (self._started - started) / len(active)
        written = sum(len(answer.tokens) for answer in active)
        progress.show(f"writing answers, {len(active)} at once: {written:,} tokens")
        return tokens

    def force(self, _ids: Any, scores: Any) -> Any:
        """Scores that leave only the token which each answer chose."""
        tokens = self.choose(scores)
        forced = scores.new_full(scores.shape, -float("inf"))
        forced[range(len(tokens)), tokens] = 0
        return forced

    def finished(self, ids: Any, _scores: Any, **_: Any) -> Any:
        return ids.new_full((len(ids),), self.over).bool()
