"""A question's choices: which of them a key names, and which is likeliest."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from string import ascii_uppercase
from typing import Any

from gigachad.core.errors import GigachadError
from gigachad.core.template import shown

_LABEL = re.compile(r"\(?(\w+)[.):]?")
_INDEX = re.compile(r"([0-9]{1,6})(?:\.0)?")
FORMS = ("letter", "index", "text")


def likeliest(likelihoods: Sequence[float]) -> int:
    """Of equals, the first."""
    return max(range(len(likelihoods)), key=likelihoods.__getitem__)


def plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


class Choices:
    """`labels` are the row's own names for them, in place of A, B and so on."""

    def __init__(self, listed: Any, labels: Sequence[Any] = ()) -> None:
        if not isinstance(listed, list | tuple) or len(listed) < 2:
            raise GigachadError(f"`choices` must list two or more, not {shown('', listed)[:60]!r}")
        self.texts = [shown("", choice) for choice in listed]
        for number, (choice, text) in enumerate(zip(listed, self.texts, strict=True), 1):
            if isinstance(choice, dict | list) or not text.strip():
                raise GigachadError(f"choice {number} is empty, or is not text")
        self._are_texts = all(isinstance(choice, str) for choice in listed)
        names = [str(label).strip().upper() for label in labels] or ascii_uppercase
        self._labelled = dict(zip(names, self.texts, strict=False))

    def readings(self, key: Any) -> dict[str, str]:
        """By form, the choice that the key would name."""
        written, found = plain(shown("", key)), {}
        label, index = _LABEL.fullmatch(written.upper()), _INDEX.fullmatch(written)
        if label and label[1] in self._labelled:
            found["letter"] = self._labelled[label[1]]
        elif index and int(index[1]) < len(self.texts):
            found["index"] = self.texts[int(index[1])]
        same = {text for text in self.texts if plain(text) == written}
        same = same or {text for text in self.texts if plain(text).casefold() == written.casefold()}
        return found | ({"text": same.pop()} if len(same) == 1 else {})

    def named_by(self, key: Any, usual: Callable[[], Collection[str]] = tuple) -> str:
        """`usual` gives the forms that fit every key of its file, should this one be unclear."""
        found = self.readings(key)
        if not found:
            raise GigachadError(
                f"the key {shown('', key)[:60]!r} is not the letter, the index from 0 or the text"
                f" of one of the {len(self.texts)} choices"
            )
        if len(set(found.values())) > 1:
            found = {form: text for form, text in found.items() if form in usual()} or found
        if len(set(found.values())) > 1 and "index" in found and self._are_texts:
            if isinstance(key, int | float):
                return found["index"]
            if not isinstance(key, Untyped):
                return found["text"]
        if len(set(found.values())) > 1:
            ways = " or ".join(f"the {form} of {text[:40]!r}" for form, text in found.items())
            raise GigachadError(
                f"the key {shown('', key)!r} could be {ways}; write every key in one form, or"
                " this one as a letter in brackets, such as (B)"
            )
        return next(iter(found.values()))


class Untyped(str):
    """A table's cell, in which a number cannot be told from text."""
