"""The part of a model's output that checks and scorers judge."""

from gigachad.core.errors import Refusal
from gigachad.parsing.think import drop_think

MAX_CHARACTERS = 2_000_000


def answer_in(output: str, finish_reason: str = "stop") -> str:
    """Without its reasoning. An answer that is unfinished or empty is refused."""
    if len(output) > MAX_CHARACTERS:
        raise Refusal(f"the answer is over {MAX_CHARACTERS:,} characters", "too_large")
    try:
        answer = drop_think(output)
    except Refusal:
        if finish_reason != "length":
            raise
        raise Refusal(
            "the answer was cut off at the token limit, inside its reasoning; raise `max_tokens`,"
            " or set `enable_thinking = false` on the organ",
            "truncated",
        ) from None
    if finish_reason == "length":
        raise Refusal("the answer was cut off at the token limit", "truncated")
    if not answer.strip():
        raise Refusal("the answer is empty", "empty")
    return answer
