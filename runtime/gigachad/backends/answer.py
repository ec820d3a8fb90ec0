"""One request's answer, as it grows from a model's logits."""

import numpy as np
from numpy.typing import NDArray

from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.grammar import Constraint
from gigachad.backends.sampling import penalise, sample
from gigachad.backends.stops import find_stop, with_opening
from gigachad.core.errors import BackendError
from gigachad.core.request import Completion, FinishReason, Request


class GrowingAnswer:
    """A fault is kept, not raised: it must not end the rest of the batch."""

    def __init__(
        self,
        request: Request,
        prompt: list[int],
        chat: ChatTokenizer,
        constraint: Constraint | None,
    ) -> None:
        self.prompt = prompt
        self.limit = request.decoding.max_tokens
        self.tokens: list[int] = []
        self.seconds = 0.0
        self.finish_reason: FinishReason | None = None
        self._error: str | None = None
        self._decoding = request.decoding
        self._random = np.random.default_rng(request.seed % 2**64)
        self._chat, self._constraint = chat, constraint
        self._seen = set(prompt)
        self._reasoning = chat.opens_reasoning(request, prompt)

    def choose(self, logits: NDArray[np.float32]) -> int | None:
        """Add the next token and return it, or None after a fault. The logits are changed."""
        try:
            if not np.isfinite(logits.max()):
                raise BackendError("the model's logits are NaN or infinite")
            if self._decoding.repetition_penalty != 1:
                penalise(logits, self._seen, self._decoding.repetition_penalty)
            if self._constraint:
                self._constraint.mask(logits)
            return self._accept(sample(logits, self._decoding, self._random))
        except BackendError as error:
            self.finish_reason, self._error = "error", str(error)
            return None

    def _accept(self, token: int) -> int:
        self.tokens.append(token)
        if token in self._chat.end_ids or (self._decoding.stop and self._cut() is not None):
            self.finish_reason = "stop"
        elif len(self.tokens) >= self.limit:
            self.finish_reason = "length"
        else:
            self._seen.add(token)
            if self._constraint:
                self._constraint.advance(token)
        return token

    def _text(self) -> str:
        return self._chat.decode([t for t in self.tokens if t not in self._chat.end_ids])

    def _cut(self) -> int | None:
        return find_stop(self._text(), self._decoding.stop, reasoning=self._reasoning)

    def completion(self) -> Completion:
        text = with_opening(self._text()[: self._cut()], reasoning=self._reasoning)
        return Completion(
            text="" if self._error else text,
            finish_reason=self.finish_reason or "length",
            prompt_tokens=len(self.prompt),
            completion_tokens=len(self.tokens),
            latency_ms=self.seconds * 1000,
            error=self._error,
            token_ids=tuple(self.tokens),
        )
