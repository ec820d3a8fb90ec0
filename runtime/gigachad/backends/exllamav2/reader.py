"""Reading questions into the generator's cache, where each branch overwrites the last."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from gigachad.backends.exllamav2.loading import CHUNK, PAGE
from gigachad.backends.question import Question, Tokens, reach
from gigachad.backends.rounds import padded


class PagedReader:
    """All rows share the opening's full pages. Each has a copy of the page in which it ends."""

    def __init__(self, generator: Any, opening: Tokens) -> None:
        self._torch, self._generator = import_module("torch"), generator
        self._config, self._cache = generator.model.config, generator.cache
        self._opened, self._shared = len(opening), len(opening) // PAGE
        self._own = self._own_pages(len(opening))
        self._ends: list[int] = []
        generator.reset_page_table()  # The generator's cache is borrowed.
        list(self._forward([list(opening)], [0], preprocess_only=True))

    def _own_pages(self, length: int) -> int:
        return -(-length // PAGE) - self._shared

    def fits(self, questions: list[Question]) -> bool:
        pages = self._shared + len(questions) * self._own_pages(reach(questions))
        return bool(
            len(questions) <= min(self._generator.max_batch_size, CHUNK)
            and reach(questions) <= self._config.max_seq_len
            and pages * PAGE <= self._cache.max_seq_len
        )

    def read_stems(self, questions: list[Question]) -> None:
        self._own, first = self._own_pages(reach(questions)), self._shared
        if self._opened % PAGE and len(questions) > 1:
            others = slice(first + self._own, first + len(questions) * self._own, self._own)
            with self._torch.inference_mode():
                for states in (*self._cache.key_states, *self._cache.value_states):
                    pages = states.view(-1, PAGE, *states.shape[2:])
                    pages[others] = pages[first].clone()
        stems = padded([question.stem for question in questions], questions[0].prompt[-1])
        list(self._forward(stems, [self._opened] * len(stems), preprocess_only=True))
        self._ends = [self._opened + len(question.stem) for question in questions]

    def read_branches(self, branches: list[list[int]]) -> Iterator[Any]:
        for found in self._forward(branches, self._ends, preprocess_only=False):
            yield found["logits"][..., : self._config.vocab_size]

    def _forward(
        self, rows: list[list[int]], starts: list[int], *, preprocess_only: bool
    ) -> Iterator[Any]:
        torch, generator, step = self._torch, self._generator, CHUNK // len(rows)
        own = self._shared + torch.arange(len(rows) * self._own).view(len(rows), self._own)
        table = torch.cat([torch.arange(self._shared).expand(len(rows), -1), own], 1).int()
        for done in range(0, len(rows[0]), step):
            ids = torch.tensor([row[done : done + step] for row in rows])
            held = torch.tensor(starts).int() + done
            yield generator.model.forward_chunk(
                ids,
                self._cache,
                preprocess_only=preprocess_only,
                loras=generator.current_loras,
                attn_params=generator.get_paged_params(len(rows), table, held, ids.shape[1]),
            )
