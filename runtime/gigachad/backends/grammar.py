"""JSON Schema constraints on decoding, through llguidance."""

import json
from typing import Any

import llguidance.numpy
import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from gigachad.backends.chat import ChatTokenizer
from gigachad.core.errors import BackendError

# Free whitespace lets a small model pad until its token limit.
_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Constraint:
    """One answer's progress through its grammar."""

    def __init__(self, matcher: LLMatcher, vocabulary: int) -> None:
        self._matcher = matcher
        self._allowed = llguidance.numpy.allocate_token_bitmask(1, vocabulary)
        self._check()

    def mask(self, logits: NDArray[np.float32]) -> None:
        """Set the logits of tokens that cannot come next to minus infinity, in place."""
        llguidance.numpy.fill_next_token_bitmask(self._matcher, self._allowed)
        self._check()
        bits = np.unpackbits(self._allowed.view(np.uint8), count=len(logits), bitorder="little")
        logits[bits == 0] = -np.inf

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def forced(self) -> list[int]:
        """The tokens that must come next, if the grammar leaves no choice."""
        return self._matcher.compute_ff_tokens()

    def _check(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().strip().partition("\n")[0]
            raise BackendError(f"the schema cannot be enforced: {cause}")


class Grammars:
    def __init__(self, chat: ChatTokenizer, vocabulary: int) -> None:
        self._vocabulary = max(vocabulary, chat.size)  # Gemma 3 has a token that its weights lack.
        ends = [token for token in chat.end_ids if 0 <= token < vocabulary]
        self._end_spellings = chat.spellings(ends)
        try:
            self._tokenizer = LLTokenizer(
                chat.definition, n_vocab=self._vocabulary, eos_token=ends or None
            )
        except ValueError as error:
            raise BackendError(f"this tokenizer cannot follow a schema: {error}") from None

    def start(self, schema: dict[str, Any]) -> Constraint:
        written = json.dumps(schema, ensure_ascii=False, default=str)
        for spelling in self._end_spellings:
            # llguidance would force the token itself, and the answer would end there.
            if spelling in written:
                raise BackendError(f"the schema cannot be enforced: it spells the token {spelling}")
        try:
            grammar = LLMatcher.grammar_from_json_schema(schema, defaults=_LAYOUT)
        except ValueError as error:
            raise BackendError(f"the schema cannot be enforced: {error}") from None
        return Constraint(LLMatcher(self._tokenizer, grammar, log_level=0), self._vocabulary)
