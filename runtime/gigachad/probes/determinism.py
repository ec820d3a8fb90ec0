"""Measuring whether a model repeats itself. Nothing here is ever reused from an earlier answer."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from gigachad.backends.protocol import complete
from gigachad.backends.registry import open_backend
from gigachad.config import load_config
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.request import Completion, Request
from gigachad.core.task import Task
from gigachad.pipeline.dispatch import dispatch
from gigachad.pipeline.models import Models
from gigachad.pipeline.suites import load_suite

_TASKS, _ALONE, _MAX_TOKENS, _SHOWN = 8, 3, 64, 30
_DEFAULT_ORGAN = Organ(name="determinism", prompt="")
_DEFAULT_TASKS = [
    Task(text, route=_DEFAULT_ORGAN.name)
    for text in (
        "Describe a ladder.",
        "How would you coil a stiff hose in cold weather?",
        "Why do drills get hot?",
    )
]


class Finding(NamedTuple):
    check: str
    difference: str | None
    """Where the answers first part, or None if the check holds."""
    declared: bool
    """Whether the backend promises this. Only a broken promise is red."""

    def __str__(self) -> str:
        promise = "declared" if self.declared else "not declared"
        return f"{self.check} ({promise}): {self.difference or 'holds'}"


class Determinism:
    """The checks, on the first tasks of the project's first suite, with their organ's model."""

    CHECKS = ("twice", "new_process", "in_a_batch", "same_seed", "other_seed", "dispatcher")

    def __init__(self, models: Models) -> None:
        self._config = config = models.config
        suite = next((name for name, suite in config.suites.items() if suite.tasks), None)
        loaded = load_suite(config, suite) if suite else []
        tasks = [task for task in loaded if task.route in config.writing_routes]
        self._tasks = tasks or _DEFAULT_TASKS
        organ = config.route(str(tasks[0].route)) if tasks else _DEFAULT_ORGAN
        organ = replace(organ, temperature=0, max_tokens=min(organ.max_tokens, _MAX_TOKENS))
        alike = [task for task in self._tasks if task.route == organ.name][:_TASKS]
        self._batch = [organ.request(task.without_key()) for task in alike]
        self._model = models.model_for(organ)
        self._backend = models.backend(self._model)

    def measure(self, check: str) -> Finding:
        return Finding(check, *getattr(self, f"_{check}")())

    def _one_by_one(self, requests: Sequence[Request]) -> list[Completion]:
        return [complete(self._backend, [request])[0] for request in requests[:_ALONE]]

    @cached_property
    def _alone(self) -> list[Completion]:
        return self._one_by_one(self._batch)

    def _sampled(self, seed: int) -> list[Completion]:
        decoding = replace(self._batch[0].decoding, temperature=1.0, top_k=0, top_p=1.0)
        return self._one_by_one([replace(r, seed=seed, decoding=decoding) for r in self._batch])

    @cached_property
    def _first_samples(self) -> list[Completion]:
        return self._sampled(1)

    def _twice(self) -> tuple[str | None, bool]:
        first, again = self._alone, self._one_by_one(self._batch)
        return first_difference(first, again), self._backend.repeatable

    def _new_process(self) -> tuple[str | None, bool]:
        again = _in_new_process(_answer_alone, self._model, self._batch[:_ALONE])
        return first_difference(self._alone, again), self._backend.repeatable

    def _in_a_batch(self) -> tuple[str | None, bool]:
        together = complete(self._backend, self._batch[::-1])[::-1]
        return first_difference(self._alone, together), self._backend.batch_invariant

    def _same_seed(self) -> tuple[str | None, bool]:
        return first_difference(self._first_samples, self._sampled(1)), self._backend.repeatable

    def _other_seed(self) -> tuple[str | None, bool]:
        varies = first_difference(self._first_samples, self._sampled(2))
        # No backend can promise this: a model may be sure of every token.
        return None if varies else "another seed gave the same samples", False

    def _dispatcher(self) -> tuple[str | None, bool]:
        texts = [task.input for task in self._tasks]
        here = _routes(self._config.root, texts)
        there = _in_new_process(_routes, self._config.root, texts[::-1])[::-1]
        moved = (
            f"{t!r}: {a}, then {b}" for t, a, b in zip(texts, here, there, strict=True) if a != b
        )
        return next(moved, None), True


def first_difference(ones: Sequence[Completion], others: Sequence[Completion]) -> str | None:
    for number, (one, other) in enumerate(zip(ones, others, strict=False), 1):
        if (one.text, one.token_ids) == (other.text, other.token_ids):
            continue
        at = _parting(one.text, other.text)
        place = f"character {at}"
        if one.token_ids and other.token_ids:
            place = f"token {_parting(one.token_ids, other.token_ids)} ({place})"
        before, tails = one.text[:at][-_SHOWN:], [c.text[at : at + _SHOWN] for c in (one, other)]
        return (
            f"request {number} differs at {place}: after {before!r}, {tails[0]!r} or {tails[1]!r}"
        )
    return None


def _parting(one: Sequence[object], other: Sequence[object]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenExecutor:
            raise BackendError("the new process died before it answered") from None


def _answer_alone(model: Model, requests: list[Request]) -> list[Completion]:
    with closing(open_backend(model)) as backend:
        return [complete(backend, [request])[0] for request in requests]


def _routes(root: Path, texts: list[str]) -> list[str]:
    config = load_config(root)
    return [dispatch(config, text).route for text in texts]
