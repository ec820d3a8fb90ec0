"""Many answers in one call of `generate`, which runs the model and chooses nothing."""

import inspect
import time
from collections.abc import Iterator
from importlib import import_module
from itertools import takewhile
from threading import Event
from typing import Any

from gigachad.backends.answer import GrowingAnswer
from gigachad.backends.environment import cache_tokens
from gigachad.core.progress import progress

MAX_SEQUENCES = 32
_LEAST_SHARED = 32
_LOCAL_ATTENTION = ("sliding_window", "window_size", "attention_chunk_size")


class Batcher:
    def __init__(self, model: Any, context: int) -> None:
        self._model, self._context = model, context
        self._torch, self._library = import_module("torch"), import_module("transformers")
        self._takes = inspect.signature(model.forward).parameters
        # Any other model would count the padding as text.
        self._pads = "attention_mask" in self._takes and "position_ids" in self._takes
        self._cache_name = "cache" if "cache" in self._takes else "past_key_values"
        self._shares = self._pads and self._attends_to_all()

    def _attends_to_all(self) -> bool:
        """Padding after a shared prefix would use up a window, or enter a recurrent state."""
        config = self._model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ["full_attention"])
        local = any(getattr(config, key, None) for key in _LOCAL_ATTENTION)
        recurrent = getattr(self._model, "_is_stateful", False)
        cached = self._cache_name in self._takes
        return cached and kinds == {"full_attention"} and not (local or recurrent)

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
        room = min(MAX_SEQUENCES, cache_tokens() // longest)
        even = self._pads or len(lengths) == 1
        return even and longest <= self._context and len(answers) <= room

    def run(self, answers: list[GrowingAnswer], cancel: Event) -> None:
        torch, device, chooser = self._torch, self._model.device, _Chooser(answers, cancel)
        prompts = [answer.prompt for answer in answers]
        shared, width = self._shared(prompts), max(map(len, prompts))
        # The padding repeats a real token, as a special one may mean something to the model.
        ids = [p[:shared] + p[-1:] * (width - len(p)) + p[shared:] for p in prompts]
        mask = [[1] * shared + [0] * (width - len(p)) + [1] * (len(p) - shared) for p in prompts]
        with torch.inference_mode():
            read = {self._cache_name: self._read(prompts[0][:shared], len(ids))} if shared else {}
            self._model.generate(
                input_ids=torch.tensor(ids, device=device),
                attention_mask=torch.tensor(mask, device=device),
                max_new_tokens=max(answer.limit for answer in answers),
                do_sample=False,
                use_cache=True,
                logits_processor=self._library.LogitsProcessorList([chooser.choose]),
                stopping_criteria=self._library.StoppingCriteriaList([chooser.finished]),
                **read,
            )

    def _shared(self, prompts: list[list[int]]) -> int:
        if not self._shares or len(prompts) == 1:
            return 0
        alike = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*prompts, strict=False))
        length = sum(1 for _ in alike) - 1  # Each prompt keeps a token to get its logits from.
        return length if length >= _LEAST_SHARED else 0

    def _read(self, prefix: list[int], copies: int) -> Any:
        cache = self._library.DynamicCache(config=self._model.config)
        last = {"logits_to_keep": 1} if "logits_to_keep" in self._takes else {}
        ids = self._torch.tensor([prefix], device=self._model.device)
        self._model(input_ids=ids, use_cache=True, **{self._cache_name: cache}, **last)
        cache.batch_repeat_interleave(copies)
        return cache


class _Chooser:
    def __init__(self, answers: list[GrowingAnswer], cancel: Event) -> None:
        self._answers, self._cancel = answers, cancel
        self._started = time.perf_counter()

    def choose(self, _ids: Any, scores: Any) -> Any:
        """Scores that leave only the token which each answer chose."""
        active = [answer for answer in self._answers if not answer.finish_reason]
        tokens = [
            0 if answer.finish_reason else answer.choose(logits) or 0
            for answer, logits in zip(self._answers, scores.float().cpu().numpy(), strict=True)
        ]
        started, self._started = self._started, time.perf_counter()
        for answer in active:
            answer.seconds += (self._started - started) / len(active)
        written = sum(len(answer.tokens) for answer in active)
        progress.show(f"writing {len(active)} answers, {written:,} tokens so far")
        forced = scores.new_full(scores.shape, -float("inf"))
        forced[range(len(tokens)), tokens] = 0
        return forced

    def finished(self, ids: Any, _scores: Any, **_: Any) -> Any:
        over = self._cancel.is_set() or all(answer.finish_reason for answer in self._answers)
        return ids.new_full((len(ids),), over).bool()
