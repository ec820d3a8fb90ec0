"""A request with choices, as tokens, and the likelihoods that they gather."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from gigachad.backends.chat import ChatTokenizer
from gigachad.core.errors import BackendError
from gigachad.core.request import Completion, Request

Tokens = tuple[int, ...]


def common_length(one: Iterable[int], other: Iterable[int]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


class Question:
    """Its prompt is `opening`, `stem` and one more token, with which every branch starts."""

    def __init__(
        self, index: int, request: Request, chat: ChatTokenizer, opening: Callable[[str], list[int]]
    ) -> None:
        """`opening` encodes the shared text, and so may remember it."""
        text = request.text.rstrip()
        gap, own = request.text[len(text) :], chat.encode_text(text)
        self.index, self.prompt = index, chat.start_ids + own
        self.choices = [_following(chat, text, own, gap + choice) for choice in request.choices]
        if not self.prompt or not all(self.choices):
            raise BackendError("a likelihood needs a token of prompt and a token of each choice")
        start = chat.start_ids + opening(text[: request.shared].rstrip())
        shared = common_length(start, self.prompt[:-1])
        # On the cpu, a prefix of one token would round by the batch.
        self.opening = tuple(self.prompt[: shared if shared > 1 else 0])
        self.stem = self.prompt[len(self.opening) : -1]
        self.branches: dict[Tokens, list[int]] = {}
        """By the tokens to read after the stem, the choices whose own tokens those predict."""
        for number in sorted(range(len(self.choices)), key=lambda n: -len(self.choices[n])):
            read = (self.prompt[-1], *self.choices[number][:-1])
            longer = (branch for branch in self.branches if branch[: len(read)] == read)
            self.branches.setdefault(next(longer, read), []).append(number)
        self.width = max(map(len, self.branches))
        self.totals = [0.0] * len(self.choices)
        self.seconds = 0.0

    def require_room(self, chat: ChatTokenizer, context: int, vocabulary: int) -> None:
        if (length := reach([self])) > context:
            raise BackendError(
                f"the prompt does not fit: with its longest choice, its {length} tokens exceed the"
                f" model's context of {context}"
            )
        for tokens in (self.prompt, *self.choices):
            chat.readable(tokens, vocabulary)

    def completion(self) -> Completion:
        if not all(map(math.isfinite, self.totals)):
            return Completion.failed("the model's logits are NaN or infinite")
        return Completion(
            "",
            prompt_tokens=len(self.prompt),
            completion_tokens=sum(map(len, self.choices)),
            latency_ms=self.seconds * 1000,
            likelihoods=tuple(self.totals),
        )


def _following(chat: ChatTokenizer, text: str, tokens: list[int], choice: str) -> list[int]:
    """As it is cut in its place, unless a token would span the join."""
    whole = chat.encode_text(text + choice)
    return whole[len(tokens) :] if whole[: len(tokens)] == tokens else chat.encode_text(choice)


def reach(questions: list[Question]) -> int:
    """How many positions they fill, with both their stems and their branches padded."""
    return max(len(one.prompt) for one in questions) + max(one.width for one in questions) - 1


def in_batches(
    questions: Iterable[Question], fits: Callable[[list[Question]], bool]
) -> Iterator[list[Question]]:
    """A question that fits with no other goes alone."""
    batch: list[Question] = []
    for question in questions:
        if batch and not fits([*batch, question]):
            yield batch
            batch = []
        batch.append(question)
    if batch:
        yield batch
