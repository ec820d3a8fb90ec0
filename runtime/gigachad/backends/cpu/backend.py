"""The embedded engine, on ONNX Runtime."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from threading import Event

from gigachad.backends.chat import opening
from gigachad.backends.checkpoint import ADAPTER_FILES
from gigachad.backends.conversions import ABOUT_NAME, converted
from gigachad.backends.cpu.answer import Answer
from gigachad.backends.cpu.architecture import Architecture, Floats, read_architecture
from gigachad.backends.cpu.batch import Batch
from gigachad.backends.cpu.builder import instruction_set
from gigachad.backends.cpu.drafting import Drafter
from gigachad.backends.cpu.graph import check_weights, write_graph
from gigachad.backends.cpu.identity import engine_identity
from gigachad.backends.cpu.likelihood import weigh
from gigachad.backends.cpu.lora import adapter_feeds
from gigachad.backends.cpu.network import Cache, Network, Prefix
from gigachad.backends.cpu.quantise import signed_weights_are_exact
from gigachad.backends.cpu.weights import Weights
from gigachad.backends.grammar import Grammars
from gigachad.backends.local import LocalBackend
from gigachad.backends.protocol import INSTRUCTION_SET
from gigachad.backends.question import Question, Tokens
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.files import read_text
from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.request import Completion, Request

ENGINE = "2"
"""Raise this whenever a change to the graph or its arithmetic could change a token."""
_KEPT_PREFIXES = 4


class CpuBackend(LocalBackend):
    repeatable = batch_invariant = pure = True
    takes_precision = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._cancel = Event()
        self._prefixes: dict[tuple[int, ...], Prefix] = {}

    @classmethod
    def examine(cls, folder: Path) -> None:
        read_architecture(folder)

    @cached_property
    def _shape(self) -> Architecture:
        return read_architecture(self._folder)

    @property
    def context(self) -> int:
        return self._shape.context

    @cached_property
    def _parts(self) -> dict[str, str]:
        engine = f"cpu {ENGINE}{', adaptable' if self._adapter else ''}"
        parts = self._contents() | {"precision": self.model.precision, "engine": engine}
        return parts | {INSTRUCTION_SET: instruction_set()}

    def _describe(self) -> str:
        check_weights(Weights(self._folder), self._shape)
        self._adapter_feeds()
        return super()._describe()

    def fingerprint(self) -> dict[str, str]:
        return self._parts | self._revision()

    def exact_identity(self) -> str:
        return digest([self._parts, engine_identity()])

    @cached_property
    def _grammars(self) -> Grammars:
        return Grammars(self.chat, self._shape.vocab_size)

    @cached_property
    def _network(self) -> Network:
        base = {name: part for name, part in self._parts.items() if name != "adapter"}
        key, adapter = digest([base, signed_weights_are_exact()]), self._adapter_feeds()
        about = {"model": self.model.target, "precision": self.model.precision}
        about |= {"adapter": "any" if adapter else ""}
        return Network(converted(key, about, self._convert), self._shape, adapter)

    def _adapter_feeds(self) -> dict[str, Floats]:
        if not self._adapter:
            return {}
        feeds = adapter_feeds(self._adapter, self._shape)
        self._require_unchanged()
        return feeds

    def _require_unchanged(self) -> None:
        """Otherwise new weights would pass under the old ones' key."""
        if not self._parts.items() >= self._contents().items():
            raise BackendError(f"{self._folder}: the model changed during this run; run again")

    def _convert(self, folder: Path) -> None:
        def report(layer: int) -> None:
            if self._cancel.is_set():
                raise BackendError("cancelled")
            done = f"layer {layer + 1} of {self._shape.num_hidden_layers}"
            what = f"{self.model.target} to {self.model.precision}"
            progress.show(f"converting {what}, once: {done}", always=layer == 0)

        sample = self.chat.encode_text(read_text(Path(__file__).with_name("sample.txt")))
        sample = self.chat.readable(sample[:384], self._shape.vocab_size)
        weights, precision = Weights(self._folder), self.model.precision
        adaptable = self._adapter is not None
        write_graph(folder, weights, self._shape, precision, sample, report, adaptable=adaptable)
        self._require_unchanged()

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        self._cancel = cancel
        shared: dict[str, list[int]] = {}
        prompts: dict[tuple[int, ...], dict[int, list[int]]] = {}
        chat, shape = self.chat, self._shape
        for index, request in enumerate(requests):
            if cancel.is_set():
                return
            try:
                prompt = chat.prompt(request, shape.context, shape.vocab_size)
            except BackendError as error:
                yield index, Completion.failed(str(error))
                continue
            start = self._shared(request, shared)
            start = start if prompt[: len(start)] == start and prompt != start else []
            prompts.setdefault(tuple(start), {})[index] = prompt

        for start_ids, group in prompts.items():
            if cancel.is_set():
                return
            network, started = self._network, time.perf_counter()
            prefix = self._prefix(start_ids)
            share = (time.perf_counter() - started) / len(group)
            refused: list[tuple[int, Completion]] = []
            answers = self._answers(requests, group, list(start_ids), refused)
            for answer in Batch(network, prefix, self._cancel).run(answers):
                answer.seconds += share
                yield answer.index, answer.completion()
            yield from refused

    def _shared(self, request: Request, known: dict[str, list[int]]) -> list[int]:
        start = opening(request)
        follower = request.messages[len(start)] | {"content": ""}
        key = digest([start, follower, request.tools, request.template_options], sort_keys=False)
        if key not in known:
            try:
                known[key] = self.chat.shared_prefix(request)
            except BackendError:  # The template takes the whole conversation, but not its start.
                known[key] = []
        # A product with one column rounds each row by its place in the batch.
        return known[key] if len(known[key]) > 1 else []

    def _answers(
        self,
        requests: Sequence[Request],
        prompts: dict[int, list[int]],
        shared: list[int],
        refused: list[tuple[int, Completion]],
    ) -> Iterator[Answer]:
        primed = Drafter()
        primed.extend(shared)
        # Prompts of like length share a batch, since all are padded to the longest.
        for index in sorted(prompts, key=lambda index: -len(prompts[index])):
            request, schema = requests[index], requests[index].schema
            drafter = primed.copy()
            drafter.extend(prompts[index][len(shared) :])
            try:
                answer = Answer(
                    index,
                    request,
                    prompts[index],
                    chat=self.chat,
                    constraint=None if schema is None else self._grammars.start(schema),
                    drafter=drafter,
                )
            except BackendError as error:
                refused.append((index, Completion.failed(str(error))))
            else:
                yield answer

    def _prefix(self, ids: tuple[int, ...]) -> Prefix:
        prefix = self._prefixes.pop(ids, None)
        if prefix is None:
            cache = Cache(self._shape)
            for _ in self._network.read(list(ids), cache, self._network.no_prefix):
                if self._cancel.is_set():
                    return self._network.no_prefix
            prefix = Prefix(cache, len(ids))
        self._prefixes[ids] = prefix
        if len(self._prefixes) > _KEPT_PREFIXES:
            del self._prefixes[next(iter(self._prefixes))]
        return prefix

    @property
    def _limits(self) -> tuple[int, int]:
        return self._shape.context, self._shape.vocab_size

    def _weigh(
        self, opening: Tokens, questions: list[Question], cancel: Event
    ) -> Iterator[Question]:
        self._cancel = cancel
        network, started = self._network, time.perf_counter()
        prefix = self._prefix(opening)
        share = (time.perf_counter() - started) / len(questions)
        for question in weigh(network, prefix, questions, cancel):
            question.seconds += share
            yield question

    def logits(self, ids: list[int]) -> Iterator[Floats]:
        self.chat.readable(ids, self._shape.vocab_size)
        network = self._network
        return network.read(ids, Cache(self._shape), network.no_prefix, all_logits=True)

    def last_logits(self, request: Request, ids: list[int]) -> Iterator[Floats]:
        """As `logits`, less the opening that other requests share, which is read only once."""
        self.chat.readable(ids, self._shape.vocab_size)
        if request.choices:
            start = list(Question(0, request, self.chat, self.chat.encode_text).opening)
        else:
            start = self._shared(request, {})
        prefix = self._prefix(tuple(start if ids[: len(start)] == start else ()))
        return self._network.read(ids[prefix.length :], Cache(self._shape), prefix, all_logits=True)

    def weight_bytes(self) -> int:
        files = list(self._network.folder.iterdir())
        files += [self._adapter / ADAPTER_FILES[1]] if self._adapter else []
        return sum(path.stat().st_size for path in files if path.name != ABOUT_NAME)

    def close(self) -> None:
        self._prefixes.clear()
        self.__dict__.pop("_network", None)
