"""The ways in which models break JSON, as edits to a document whose value is known."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\s++|[-+.\w]++|.')
_WORDS = r"[A-Za-z]{3,}(?: [A-Za-z]++)++"


@dataclass
class Document:
    """JSON text as tokens. An edit changes tokens that are still as they were first written."""

    random: Random
    tokens: list[str]
    before: str = ""
    after: str = ""
    edited: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, value: Any, random: Random) -> "Document":
        text = json.dumps(
            value, indent=random.choice([None, 2]), ensure_ascii=random.random() < 0.2
        )
        return cls(random, _TOKEN.findall(text))

    @property
    def text(self) -> str:
        return self.before + "".join(self.tokens) + self.after

    def places(self, pattern: str, followed_by: str = "") -> Iterator[int]:
        for index, token in enumerate(self.tokens):
            fits = index not in self.edited and re.fullmatch(pattern, token)
            if fits and re.match(followed_by, "".join(self.tokens[index + 1 : index + 3])):
                yield index

    def edit(self, index: int, token: str) -> None:
        self.tokens[index] = token
        self.edited.add(index)


Damage = Callable[[Document], None]


def _each(pattern: str, change: Callable[[str], str], followed_by: str = "") -> Damage:
    def damage(document: Document) -> None:
        for index in document.places(pattern, followed_by):
            document.edit(index, change(document.tokens[index]))

    return damage


def _one(pattern: str, change: Callable[[str], str], followed_by: str = "") -> Damage:
    def damage(document: Document) -> None:
        if places := list(document.places(pattern, followed_by)):
            index = document.random.choice(places)
            document.edit(index, change(document.tokens[index]))

    return damage


def _wrap(before: str, after: str) -> Damage:
    def damage(document: Document) -> None:
        document.before, document.after = before + document.before, document.after + after

    return damage


def _trailing_commas(document: Document) -> None:
    for index in document.places(r"[^\s\[{]+.*", followed_by=r"\s*[\]}]"):
        document.edit(index, document.tokens[index] + ",")


def _last_bracket_lost(document: Document) -> None:
    document.edit(len(document.tokens) - 1, "")
    _wrap("```json\n", "\n```")(document)


_LITERALS = {"true": "True", "false": "False", "null": "None"}
_STRING = r'".*"'

# Any of these may be combined.
SURFACE: dict[str, Damage] = {
    "unquoted_keys": _each(r'"[A-Za-z_]\w*"', lambda key: key[1:-1], followed_by=":"),
    "needless_escapes": _each(r'"[\w ]*_[\w ]*"', lambda text: text.replace("_", r"\_")),
    "raw_newlines": _each(r'"(?:[\w .]|\\n)*\\n[\w .]*"', lambda text: text.replace(r"\n", "\n")),
    "inner_quotes": _each(r'"[\w ]+ \\"\w[\w ]*\\"[\w .]*"', lambda text: text.replace("\\", "")),
    "lone_backslashes": _each(r'"[\w ]*\\\\[dsw][\w +]*"', lambda text: text.replace("\\\\", "\\")),
    "curly_quotes": _one(r'"[^"\\“”„]*"', lambda text: f"“{text[1:-1]}”"),
    "python_strings": _each(_STRING, lambda text: repr(json.loads(text))),
    "python_literals": _each("true|false|null", _LITERALS.__getitem__),
    "loose_numbers": _each(r"-?0\.\d+", lambda number: number.replace("0.", ".")),
    "trailing_commas": _trailing_commas,
    "missing_commas": _each(",", lambda _: "", followed_by="\n"),
    "comments": _one(",", lambda _: ', /* the "next" one */'),
}
# Two of these together can spell a different document, so at most one is applied.
STRUCTURE: dict[str, Damage] = {
    "comma_as_colon": _one(":", lambda _: ","),
    "bare_token": _one(f'"{_WORDS}"', lambda text: text[1:-1], followed_by=r"\s*\]"),
    "missing_end_quote": _one(f'"{_WORDS}"', lambda text: text[:-1], followed_by=",\n"),
    "wrong_closer": _one(r"[\]}]", {"]": "}", "}": "]"}.__getitem__),
    "extra_closer": _wrap("", "}"),
    "doubled_braces": _each(r"[{}]", lambda brace: brace * 2),
    "last_bracket_lost": _last_bracket_lost,
}
WRAPPERS: dict[str, Damage] = {
    "fence": _wrap("```json\n", "\n```"),
    "prose": _wrap("Going by the manual [2], here it is:\n", "\nI hope that {this} helps."),
    "think": _wrap('<think>First guess: {"draft": 1}</think>\n', ""),
    "end_token": _wrap("", "<|im_end|>"),
}
