"""Dropping the reasoning that some models write before their answer."""

import re

from gigachad.core.errors import Refusal

_OPENER = re.compile(r"\s*+<(think|thinking)>")
# Some chat templates write the opening tag themselves, so only the closing one is generated.
_LONE_CLOSER = re.compile(r"(?m)^</think>|</think>(?=\r?$)")


def drop_think(text: str) -> str:
    """The text after its leading `<think>` blocks. An unclosed one is refused as `truncated`."""
    start = 0
    while opener := _OPENER.match(text, start):
        tag = f"</{opener[1]}>"
        end = text.find(tag, opener.end())
        if end < 0:
            raise Refusal(f"the <{opener[1]}> block never closes: there is no answer", "truncated")
        start = end + len(tag)
    if not start and "</think>" in text and "<think>" not in text:
        closer = _LONE_CLOSER.search(text)
        start = closer.end() if closer else 0
    return text[start:].lstrip() if start else text
