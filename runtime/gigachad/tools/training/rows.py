"""Lessons as tokens, and the share of them that is held back."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from gigachad.backends.chat import ChatTokenizer
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError, GigachadError
from gigachad.tools.training.lessons import Lesson

MAX_TOKENS = 8192
WIDTH_STEP = 16
"""Rows are padded to a multiple of this, and the padding takes positions too."""
_HELD_BACK, _MOST_HELD_BACK = 0.1, 64


class Row(NamedTuple):
    prompt: list[int]
    answer: list[int]
    """With the token that ends the turn."""


class Split(NamedTuple):
    learnt: list[Row]
    held_back: list[Row]


def split_rows(
    lessons: Iterable[Lesson], chat: ChatTokenizer, context: int, seed: int, left_out: Counter[str]
) -> Split:
    """All the rows of one task fall on one side."""
    by_task: dict[str, list[Row]] = {}
    end = _end_of_turn(chat)
    for lesson in lessons:
        request = lesson.request
        try:
            prompt = chat.encode(request.messages, request.tools, request.template_options)
            row = Row(prompt, [*chat.encode_text(lesson.answer), end])
        except BackendError as error:
            raise GigachadError(f"{lesson.source}: {lesson.task.id}: {error}") from None
        if chat.opens_reasoning(request, prompt):
            raise GigachadError(
                "the chat template starts each answer inside <think>, and the rows hold no"
                " reasoning; set enable_thinking = false on the organ"
            )
        if len(row.answer) > request.decoding.max_tokens:
            left_out["an answer longer than the organ's max_tokens"] += 1
        elif len(prompt) + len(row.answer) > (most := min(context - WIDTH_STEP, MAX_TOKENS)):
            left_out[f"longer than {most:,} tokens"] += 1
        else:
            by_task.setdefault(lesson.task.default_id, []).append(row)
    order = sorted(by_task, key=lambda name: digest([seed, name]))
    count = min(max(1, round(_HELD_BACK * len(order))), _MOST_HELD_BACK)
    return Split(
        [row for name in order[count:] for row in by_task[name]],
        [row for name in order[:count] for row in by_task[name]],
    )


def _end_of_turn(chat: ChatTokenizer) -> int:
    """A model may have several end tokens, of which its template uses one."""
    turns = [{"role": role, "content": "a"} for role in ("user", "assistant", "user")]
    ends = [token for token in chat.encode(turns) if token in chat.end_ids] or chat.end_ids[:1]
    if not ends:
        raise GigachadError("the model names no token that ends an answer")
    return ends[-1]
