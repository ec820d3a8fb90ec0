"""Chat messages to token ids, through the model's own template."""

import re
import secrets
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import asdict
from tokenizers import AddedToken, Tokenizer

from gigachad.backends import checkpoint
from gigachad.backends.conversation import Conversation, is_tool_turn, read_conversation
from gigachad.backends.template import ChatTemplate
from gigachad.core.errors import BackendError
from gigachad.core.files import read_text
from gigachad.core.request import Message, Request
from gigachad.parsing.tool_calls import Tool

# Some tokenizers leave role markers such as DeepSeek's unflagged. U+FF5C is a wide bar.
_MARKER = re.compile("<[|\uff5c].+[|\uff5c]>")


class ChatTokenizer:
    """Only the template can write a control token. In a message, its spelling is plain text."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.definition = read_text(folder / "tokenizer.json")
        try:
            self._tokenizer = Tokenizer.from_str(self.definition)
        except Exception as error:
            raise BackendError(f"{folder / 'tokenizer.json'}: {error}") from None
        self._add_declared()
        self.size: int = self._tokenizer.get_vocab_size()
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        spellings = checkpoint.special_spellings(folder)
        named_end = self._tokenizer.token_to_id(spellings.get("eos_token", ""))
        ends = [named_end, *checkpoint.end_token_ids(folder)]
        self.end_ids = list(dict.fromkeys(token for token in ends if token is not None))
        self._add_aliases()

    def _add_declared(self) -> None:
        """As transformers does, add the tokens that only the files beside `tokenizer.json` name."""
        declared = checkpoint.tokens_to_add(self._folder)
        for number, token in declared:
            self._tokenizer.add_tokens([AddedToken(**asdict(token))])
            if number not in (None, found := self._tokenizer.token_to_id(token.content)):
                raise BackendError(
                    f"{self._folder}: {token.content} is declared as token {number}, but"
                    f" tokenizer.json makes it {found}; save the tokenizer again with transformers"
                )
        if declared:
            self.definition = self._tokenizer.to_str()

    def _add_aliases(self) -> None:
        """Give each control token a secret spelling, and make its public one ordinary text."""
        self._secret = secrets.token_hex(8)
        controls = {
            number: token
            for number, token in self._tokenizer.get_added_tokens_decoder().items()
            if token.special or _MARKER.fullmatch(token.content)
        }
        self._tokenizer.add_special_tokens([t for t in controls.values() if not t.special])
        self._aliases = {token.content: f"[{self._secret}:{n}]" for n, token in controls.items()}
        self._tokenizer.add_tokens(
            [
                AddedToken(
                    self._aliases[token.content],
                    lstrip=token.lstrip,
                    rstrip=token.rstrip,
                    normalized=False,
                )
                for token in controls.values()
            ]
        )
        self._real_ids = {
            self._tokenizer.token_to_id(self._aliases[token.content]): number
            for number, token in controls.items()
        }
        self._tokenizer.encode_special_tokens = True
        longest_first = sorted(self._aliases, key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    @cached_property
    def _template(self) -> ChatTemplate:
        return ChatTemplate(self._folder)

    def encode(
        self,
        messages: list[Message],
        tools: list[Tool] | None = None,
        options: dict[str, Any] | None = None,
    ) -> list[int]:
        chat = Conversation(*map(self._hide, read_conversation(messages, tools or [])))
        text = self._template.render(chat, self._hide(options or {}))
        text = self._control.sub(lambda found: self._aliases[found[0]], text)
        text = re.sub(rf"{self._secret}~(\w*)~", lambda hid: bytes.fromhex(hid[1]).decode(), text)
        return [self._real_ids.get(token, token) for token in self.encode_text(text)]

    def prompt(self, request: Request, context: int, vocabulary: int, hint: str = "") -> list[int]:
        """A request's tokens, if the model can read them and has room for the answer."""
        prompt = self.encode(request.messages, request.tools, request.template_options)
        limit = request.decoding.max_tokens
        if len(prompt) + limit > context:
            raise BackendError(
                f"the prompt does not fit: its {len(prompt)} tokens and max_tokens of {limit}"
                f" exceed the model's context of {context}{hint}"
            )
        if not prompt:
            raise BackendError(f"{self._folder}: the chat template wrote nothing")
        return self.readable(prompt, vocabulary)

    def readable(self, ids: list[int], vocabulary: int) -> list[int]:
        if max(ids, default=0) >= vocabulary:
            raise BackendError(
                f"{self._folder}: the tokenizer does not match the weights: it gave token"
                f" {max(ids)}, and vocab_size is {vocabulary}"
            )
        return ids

    def opens_reasoning(self, request: Request, prompt: list[int]) -> bool:
        """Whether the answer starts inside a `<think>` that the template wrote."""
        return request.schema is None and self.decode(prompt[-12:]).rstrip().endswith("<think>")

    def _hide(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._hide(key): self._hide(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._hide(item) for item in value]
        if not isinstance(value, str):
            return value
        return self._control.sub(lambda found: f"{self._secret}~{found[0].encode().hex()}~", value)

    def encode_text(self, text: str, *, add_start: bool = False) -> list[int]:
        try:
            ids: list[int] = self._tokenizer.encode(text, add_special_tokens=add_start).ids
        except TypeError:
            raise BackendError("the prompt is not valid Unicode: it has a lone surrogate") from None
        return ids

    @cached_property
    def start_ids(self) -> list[int]:
        """What the tokenizer puts before plain text, such as a beginning-of-text token."""
        encoding = self._tokenizer.encode("a", add_special_tokens=True)
        added = sum(takewhile(bool, encoding.special_tokens_mask))
        return list(encoding.ids[:added])

    def shared_prefix(self, request: Request) -> list[int]:
        """The tokens of its `opening`, up to the text of the turn that follows."""
        start = opening(request)
        follower = request.messages[len(start)]
        probes = [
            self.encode(
                [*start, follower | {"content": text}], request.tools, request.template_options
            )
            for text in "a1"
        ]
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(*probes, strict=False))
        # The last tokens may merge with the start of the text.
        return [token for token, _ in shared][:-2]

    def spellings(self, ids: list[int]) -> list[str]:
        """Of those among these tokens that are control tokens."""
        added = self._tokenizer.get_added_tokens_decoder()
        return [added[token].content for token in ids if token in added]

    def decode(self, ids: list[int]) -> str:
        """Control tokens are spelt out, so that a leaked one is seen."""
        known = [token for token in ids if token not in self._real_ids]
        text: str = self._tokenizer.decode(known, skip_special_tokens=False)
        return text


def opening(request: Request) -> list[Message]:
    """The turns that other requests may have too: those before the last, or before the question
    that led to the first tool call. The request alone decides, since the split affects rounding.
    """
    turns = request.messages
    first_call = next((at for at, turn in enumerate(turns) if is_tool_turn(turn)), len(turns))
    return turns[: max(first_call - 1, 0)]
