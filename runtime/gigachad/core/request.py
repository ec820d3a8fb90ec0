"""What a model is asked, and what it answers."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from gigachad.core.digest import digest

Message = dict[str, Any]
"""As in OpenAI's API: `role`, `content` as text, and maybe `tool_calls` or `tool_call_id`."""
FinishReason = Literal["stop", "length", "error"]


class Decoding(Struct, frozen=True, kw_only=True):
    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    repetition_penalty: float = 1.0
    stop: tuple[str, ...] = ()


class Request(Struct, frozen=True, kw_only=True):
    organ: str
    task: str
    """The task's input text."""
    messages: list[Message]
    """Chat messages. All but the last depend on the organ alone, so they can be computed once."""
    schema: dict[str, Any] | None = None
    """A JSON Schema that decoding must follow."""
    seed: int = 0
    decoding: Decoding = Decoding()
    tools: list[dict[str, Any]] = []
    """What the model may call. With a `schema` too, the schema is that of a call: it must call."""
    template_options: dict[str, Any] = {}
    """Variables for the chat template, such as `enable_thinking`."""
    choices: tuple[str, ...] = ()
    """With these, nothing is generated: the backend gives the likelihood of each after `text`."""
    shared: int = 0
    """With `choices`, how many characters at the start of `text` depend on the organ alone."""

    @property
    def text(self) -> str:
        """The messages as plain text, with no chat template."""
        return "".join(message["content"] for message in self.messages)

    @property
    def key(self) -> str:
        """A hash of the whole request. The order of a schema's keys counts, as it steers."""
        whole = asdict(self)
        # Left out where unset, so that recordings from before they existed still match.
        later = ("tools", "template_options", "choices", "shared")
        unset = [name for name in later if not whole[name]]
        return digest({name: whole[name] for name in whole if name not in unset}, sort_keys=False)


class Completion(Struct, frozen=True, gc=False):
    text: str
    finish_reason: FinishReason = "stop"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency_ms: float = 0.0
    """Time spent on this request. In a batch, its share of each step that it took part in."""
    reused: bool = False
    error: str | None = None
    token_ids: tuple[int, ...] | None = None
    likelihoods: tuple[float, ...] | None = None
    """For each of the request's `choices`, the summed natural log of its tokens' probabilities."""

    @classmethod
    def failed(cls, error: str) -> "Completion":
        return cls("", "error", error=error)
