"""The reference's own answers, which both models are then made to read."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from threading import Event
from typing import Any, NamedTuple

from msgspec.structs import replace

from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.protocol import respond
from gigachad.backends.question import Question
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.organ import Organ
from gigachad.core.request import Completion, Request
from gigachad.core.task import Task

_BATCH = 32


class Query(NamedTuple):
    task: str
    request: Request


class Passage(NamedTuple):
    task: str
    request: Request
    answer: tuple[int, ...]


def queries_of(organ: Organ, tasks: Iterable[Task]) -> Iterator[Query]:
    """What this organ is asked first."""
    for task in tasks:
        if task.route == organ.name and not organ.fallback_only:
            yield Query(task.id, organ.request(task.without_key()))


def passages_of(reference: Any, queries: Iterable[Query], cancel: Event) -> Iterator[Passage]:
    """Greedy, so that the figure repeats. A batch at a time, so that memory stays flat."""
    distinct = _distinct(queries)
    while batch := list(islice(distinct, _BATCH)):
        done = dict(respond(reference, [request for _, request in batch], cancel))
        for place, (task, request) in enumerate(batch):
            require_running(cancel)
            if (completion := done[place]).error:
                raise BackendError(f"the reference could not answer {task}: {completion.error}")
            if answer := _answer(reference.chat, request, completion):
                yield Passage(task, request, tuple(answer))


def prompt_of(backend: Any, request: Request) -> list[int]:
    """Through the model's own chat template, so that a broken one shows as drift."""
    chat: ChatTokenizer = backend.chat
    if request.choices:
        return Question(0, request, chat, chat.encode_text).prompt
    return chat.prompt(request, backend.context, sys.maxsize)


def _answer(chat: ChatTokenizer, request: Request, completion: Completion) -> Sequence[int]:
    """Among choices, it is the likeliest."""
    if found := completion.likelihoods:
        return Question(0, request, chat, chat.encode_text).choices[found.index(max(found))]
    return completion.token_ids or chat.encode_text(completion.text)


def require_running(cancel: Event) -> None:
    if cancel.is_set():
        raise GigachadError("the run was stopped")


def _distinct(queries: Iterable[Query]) -> Iterator[Query]:
    """A copy of a task would narrow the interval, and add nothing."""
    seen = set()
    for task, request in queries:
        request = replace(request, seed=0, decoding=replace(request.decoding, temperature=0.0))
        if (key := request.key) not in seen:
            seen.add(key)
            yield Query(task, request)
