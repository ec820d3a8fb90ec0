"""The code blocks of the README and the tutorial, and whether the output that they show is real."""

import re
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
README, TUTORIAL = CHECKOUT / "README.md", CHECKOUT / "docs" / "tutorial.md"
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")
_OF_ONE_ANSWER = re.compile(r"  |miss: |\S+::")


class Block(NamedTuple):
    language: str
    options: dict[str, str]
    text: str


def blocks(page: Path) -> list[Block]:
    found = re.findall(r"(?ms)^```(\w*)([^\n]*)\n(.*?)^```$", page.read_text(encoding="utf-8"))
    return [
        Block(language, dict(word.partition("=")[::2] for word in words.split()), text)
        for language, words, text in found
    ]


def missing_line(shown: str, printed: str, *, exact: bool) -> str | None:
    """The first line of `shown` that was not printed in its turn. `[...]` marks a cut.

    Unless `exact`, figures, answers and the ends of lines may differ, as on another processor.
    """

    def form(line: str) -> str:
        return line.rstrip() if exact else " ".join(_NUMBER.sub("0", line).split())

    rest = map(form, printed.splitlines())
    for line in shown.splitlines():
        if line in ("", "[...]") or (not exact and _OF_ONE_ANSWER.match(line)):
            continue
        wanted = form(line)
        if not any(found == wanted or (not exact and found.startswith(wanted)) for found in rest):
            return line
    return None
