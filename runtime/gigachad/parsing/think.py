"""Dropping the reasoning that some models write before their answer."""

import re

from gigachad.core.errors import Refusal

_OPENER = re.compile(r"\s*+<(think|thinking)>")
_CLOSER = "</think>"
# A tag inside a string of JSON or code is data. Such a string has punctuation on both sides.
_STRING_OR_TAG = re.compile(
    r"""(?:\A|[:\[{,(=])\s*+
        (?:"(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+' | “[^“”\n]*+”)(?=\s*+(?:[,:\]})]|\Z))
      | (?<![^\s:\[{,(=])(?P<quote>["'`])</?think>(?P=quote)
      | (?P<tag></?think>)""",
    re.VERBOSE,
)


def drop_think(text: str) -> str:
    """The text after its leading `<think>` blocks. An unclosed one is refused as `truncated`."""
    start = 0
    while opener := _OPENER.match(text, start):
        tag = f"</{opener[1]}>"
        end = text.find(tag, opener.end())
        if end < 0:
            raise Refusal(f"the <{opener[1]}> block never closes: there is no answer", "truncated")
        start = end + len(tag)
    if not start and _CLOSER in text:
        start = _end_of_unopened(text)
    return text[start:].lstrip() if start else text


def _end_of_unopened(text: str) -> int:
    """Some chat templates write the opening tag themselves, and the model only closes it."""
    end = 0
    for found in _STRING_OR_TAG.finditer(text):
        if found["tag"] == _CLOSER:
            end = found.end()
        elif found["tag"]:
            break
    return end
