"""The fragments of loose JSON that the shim's parts share.

Every repetition is possessive or bounded, so that no pattern backtracks on hostile text.
"""

import re

from gigachad.core.errors import Refusal
from gigachad.parsing.strict import place

DOUBLE_CURLY = "“”„"
SINGLE_CURLY = "‘’"
QUOTES = f"\"'{DOUBLE_CURLY}{SINGLE_CURLY}"

SPACE = r"[\s\ufeff\u200b]*+"
COMMENT_START = r"(?://|/\*|\#)"
BARE_KEY = r"[\w$@](?:[\w$.+-]|\\_|[ ](?=\w))*+"
QUOTED_KEY = (
    r'(?:"(?:[^"\\\n]++|\\.)*+"'
    r"|u?'(?:[^'\\\n]++|\\.|(?<=\w)'(?=\w))*+'"
    rf'|["{DOUBLE_CURLY}](?:[^"{DOUBLE_CURLY}\\\n]++|\\.)*+["{DOUBLE_CURLY}]'
    rf"|[{SINGLE_CURLY}](?:[^'{SINGLE_CURLY}\\\n]++|\\.)*+['{SINGLE_CURLY}])"
)
KEY = rf"(?:{QUOTED_KEY}|{BARE_KEY})"
END_TOKEN = (
    r"<\|(?:im_end|endoftext|end_of_text|eot_id|eom_id|end|im_start|user|return|EOT)\|>"
    r"|</s>|<eos>|<end_of_turn>|<｜end▁of▁sentence｜>"
)

_BLANK_TO_END = re.compile(r"\s*+\Z")


class Fault(Exception):
    """A refusal and its position. Lines are counted only for the one that is reported."""

    def __init__(self, cause: str, position: int, code: str = "invalid_json") -> None:
        self.cause, self.position, self.code = cause, position, code

    def refusal(self, text: str) -> Refusal:
        return Refusal(f"{self.cause} at {place(text, self.position)}", self.code)


def cut_short(text: str, inside: str) -> Fault:
    return Fault(f"the text stops inside {inside}", len(text), "truncated")


def expected(what: str, text: str, position: int) -> Fault:
    if _BLANK_TO_END.match(text, position):
        return Fault(f"the text stops where {what} should be", position, "truncated")
    return Fault(f"expected {what} but found {text[position : position + 20]!r}", position)
