"""Stop strings, which never fire inside a reasoning block."""

from collections.abc import Sequence


def with_opening(text: str, *, reasoning: bool) -> str:
    """Reasoning that the prompt opened, and that never closed, must not pass for an answer."""
    return f"<think>{text}" if reasoning and "</think>" not in text else text


def find_stop(text: str, stops: Sequence[str], *, reasoning: bool = False) -> int | None:
    """Where the text should be cut, if it should. With `reasoning`, the prompt opened the block."""
    start = 0
    if reasoning or text.lstrip().startswith("<think>"):
        closed = text.find("</think>")
        if closed < 0:
            return None
        start = len(text) - len(text[closed + len("</think>") :].lstrip())
    return min((at for stop in stops if (at := text.find(stop, start)) >= 0), default=None)
