"""Drift and perplexity, each measured once however many gates and variants ask for it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from threading import Event

from gigachad.backends.protocol import Backend
from gigachad.core.digest import digest
from gigachad.core.divergence import Divergence
from gigachad.core.files import read_text
from gigachad.core.model import Model
from gigachad.core.settings import Config, Gates
from gigachad.probes.drift.passages import Passage, Query, passages_of, require_running
from gigachad.probes.drift.reading import require_logits
from gigachad.probes.drift.tally import Tally
from gigachad.probes.perplexity import Perplexity, Text, perplexity_of

Pairing = tuple[Model, Model, Sequence[Query]]
"""A reference, a candidate, and what they are asked."""


class Meter:
    def __init__(self, backend: Callable[[Model], Backend], cancel: Event) -> None:
        """`backend` lends a model in this process, and its owner closes it."""
        self.backend, self._cancel = backend, cancel
        self.perplexity = cache(self._perplexity)
        self._passages: dict[str, list[Passage]] = {}
        self._divergences: dict[str, Divergence] = {}

    def divergence(self, pairings: Sequence[Pairing]) -> Divergence:
        if (key := digest(pairings)) not in self._divergences:
            tally = Tally()
            for reference, candidate, queries in pairings:
                require_logits(reference)
                require_logits(candidate)
                passages = self._answers(reference, queries)
                tally.add(self.backend(reference), self.backend(candidate), passages)
            self._divergences[key] = tally.divergence()
        return self._divergences[key]

    def _answers(self, reference: Model, queries: Sequence[Query]) -> Iterable[Passage]:
        """Lazy, so that another tokenizer is refused before any answer is written."""
        if (key := digest([reference, queries])) not in self._passages:
            found = passages_of(self.backend(reference), queries, self._cancel)
            self._passages[key] = list(found)
        for passage in self._passages[key]:
            require_running(self._cancel)
            yield passage

    def _perplexity(self, model: Model, text: Text) -> Perplexity:
        require_logits(model, "perplexity")
        return perplexity_of(self.backend(model), text)


def text_for(config: Config, suite: str, inputs: Iterable[str]) -> Text:
    """What a suite's perplexity is measured on."""
    if name := config.gates.get(suite, Gates()).perplexity_text:
        return Text(name, read_text(config.root / name))
    return Text("the tasks' inputs", "\n\n".join(dict.fromkeys(inputs)))
