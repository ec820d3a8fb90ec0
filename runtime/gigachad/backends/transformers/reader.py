"""Reading questions into a model's cache, which is cut back to the stems after each branch."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from gigachad.backends.gpu import cache_tokens, unplanned_attention
from gigachad.backends.question import Question, Tokens, reach
from gigachad.backends.rounds import padded
from gigachad.backends.transformers.driver import Driver

_MOST_ROWS = 128
_MOST_LOGITS = 1024
"""Places in one pass that get logits, each of which takes a megabyte or so."""
_KEEP_KEYS = {"full_attention", "sliding_attention", "chunked_attention"}


class CacheReader(Driver):
    """A recurrent state cannot be cut back, so such a model reads its question for each branch."""

    def __init__(self, model: Any, context: int, opening: Tokens) -> None:
        super().__init__(model, context)
        kinds = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
        recurrent = getattr(model, "_is_stateful", False) or not kinds <= _KEEP_KEYS
        self._caches = self._cache_name in self._takes and not recurrent
        self._room, self._opening = cache_tokens(model.device), list(opening)
        self._stems: list[list[int]] = []
        # Without the config, no layer drops what lies beyond its window.
        self._cache = self._opened = self._library.DynamicCache()
        if self._caches and opening:
            self._pass([self._opening], keep=1)

    def fits(self, questions: list[Question]) -> bool:
        rows, longest = len(questions), reach(questions)
        even = len({len(question.stem) for question in questions}) == 1
        trims = self._caches and "logits_to_keep" in self._takes
        with_logits = max(question.width for question in questions) if trims else longest
        return (
            (even or self._shares or not self._caches)
            and longest <= self._context
            and rows <= min(_MOST_ROWS, self._room // longest, _MOST_LOGITS // with_logits)
        )

    def read_stems(self, questions: list[Question]) -> None:
        self._stems = [question.stem for question in questions]
        if self._caches:
            self._cache = deepcopy(self._opened)
            self._cache.batch_repeat_interleave(len(questions))
            if any(self._stems):
                self._pass(padded(self._stems, questions[0].prompt[-1]), keep=1)

    def read_branches(self, branches: list[list[int]]) -> Iterator[Any]:
        torch, width = self._torch, len(branches[0])
        ends = self._tensor([[len(self._opening) + len(stem)] for stem in self._stems])
        places = ends + torch.arange(width, device=ends.device)
        if not self._caches:
            pairs = zip(self._stems, branches, strict=True)
            rows = padded([self._opening + stem + branch for stem, branch in pairs], branches[0][0])
            logits = self._logits(rows, use_cache=False)
            yield logits[torch.arange(len(rows), device=ends.device)[:, None], places]
            return
        gaps = {}
        if len(set(map(len, self._stems))) > 1:
            held = self._cache.get_seq_length()
            keys = torch.arange(held + width, device=ends.device)
            seen = (keys < ends) | (keys >= held)
            gaps = {"attention_mask": seen.long(), "position_ids": places}
        yield self._pass(branches, keep=width, **gaps)
        self._cache.crop(-width)

    def _pass(self, rows: list[list[int]], *, keep: int, **more: Any) -> Any:
        more |= {"logits_to_keep": keep} if "logits_to_keep" in self._takes else {}
        more[self._cache_name] = self._cache
        return self._logits(rows, use_cache=True, **more)

    def _logits(self, rows: list[list[int]], **options: Any) -> Any:
        with self._torch.no_grad(), unplanned_attention():
            return self._model(input_ids=self._tensor(rows), **options).logits

    def _tensor(self, rows: list[list[int]]) -> Any:
        return self._torch.tensor(rows, device=self._model.device)
