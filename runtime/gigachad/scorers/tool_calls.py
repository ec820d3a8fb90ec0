"""`tool_calls`: the answer makes the key's calls, by name and arguments, and no others."""

from collections.abc import Sequence
from typing import Any

from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.parsing.tool_calls import ToolCall, calls_in, read_tool_calls
from gigachad.scorers.keys import require_flags
from gigachad.scorers.matching import Amount, Matcher, pair_off


@declare(version=1, needs="expected")
def tool_calls(
    output: str,
    task: Task,
    *,
    in_order: bool = False,
    extra_arguments: bool = False,
    unordered: bool | Sequence[str] = False,
    tolerance: Amount = 0,
    relative_tolerance: Amount = 0,
) -> Score:
    require_flags(in_order=in_order, extra_arguments=extra_arguments)
    matcher = Matcher(unordered, tolerance, relative_tolerance, extra_arguments)
    wanted = _read_key(task.expected)
    _, made = read_tool_calls(output)

    def fits(call: ToolCall, key: ToolCall) -> bool:
        return call.name == key.name and matcher.matches(call.arguments, key.arguments)

    right = sum(map(fits, made, wanted) if in_order else pair_off(made, wanted, fits))
    if right == len(made) == len(wanted):
        return Score(True)
    same_tools = sorted(call.name for call in made) == sorted(call.name for call in wanted)
    code = "wrong_arguments" if same_tools else "wrong_tool"
    if in_order and same_tools and all(pair_off(made, wanted, fits)):
        code = "wrong_order"
    reason = f"expected {_shown(wanted)}, got {_shown(made)}"
    return Score(False, right / max(len(made), len(wanted)), reason, code)


def _read_key(expected: Any) -> list[ToolCall]:
    key = decoded(expected)
    try:
        return [] if key == [] else calls_in(key)
    except Refusal as refusal:
        raise GigachadError(f"`expected` is {brief(expected)}: {refusal}") from None


def _shown(calls: list[ToolCall]) -> str:
    shown = [f"{call.name[:60]}({brief(call.arguments, 120)})" for call in calls[:3]]
    return ", ".join(shown + ["..."] * (len(calls) > 3)) or "no call"
