"""Whether prose says something, in the writer's own words."""

import re
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

from gigachad.checks.filler import is_placeholder, loops, unfilled_slot
from gigachad.checks.words import FUNCTION_WORDS, Text, stem, strings
from gigachad.core.faults import Fault
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.routes.shared.prose import is_boilerplate, is_salad
from gigachad.routes.shared.vocabulary import COMMON, EMPTY

_SAME = 0.8
_LINKING = {stem(word) for word in ("stays", "remains", "becomes")}
# "Light and light", or "both strong enough to hold and strong enough to let go".
_SAME_TWICE = re.compile(
    r" (?!(?:more|less|over|again|round|time) )([a-z]{4,30})(?<!er) (?:and|but|or) \1 $"
    r"| (?:both|be) ((?:\w{1,30} ){1,2}?)(?:enough|for|to) .{0,200} (?:and|but|yet) (?:also )?"
    r"(?:(?:must )?be )?(?!able |made |designed |used )\2(?:enough|for|to) "
    r"(?!.{0,200}\b(?:but|yet) )"
    r"| (?:both|be) ([a-z]{3,30}) (?:and|but|yet) (?:also )?\3 (?:$|(?:at|for|to|in|so|when) )"
)
# "Ideal final result for the pump" names what was asked for, and does not give it.
_HEADING = re.compile(
    r" (?:(?:the |an? )?(?:(?:technical|physical) contradiction|ideal final result|ifr|solution)"
    r" (?:of|for|in|to|about)|(?:apply|use) (?:the )?(?:triz|ariz|inventive principles?)) "
    r"(?!.{0,300}\b(?:is|must|should|needs?|but|without|not?|vs|versus) )"
)


@lru_cache(maxsize=256)
def _read(raw: str) -> Text:
    """Examples and tasks come round again and again."""
    return Text(raw)


class _Shown(NamedTuple):
    texts: list[Text]
    wordings: frozenset[str]
    telling: frozenset[tuple[str, str]]
    """The word pairs of the texts that are long enough to be recognised."""


@lru_cache(maxsize=64)
def _shown(raws: tuple[str, ...]) -> _Shown:
    texts = list(map(_read, raws))
    long = [text for text in texts if len(text.words) > 2]
    pairs = frozenset(pair for text in long for pair in text.pairs)
    return _Shown(long, frozenset(text.spaced for text in texts), pairs)


class Ground:
    """A task, and the examples from which a model may have copied."""

    def __init__(self, task: Task, organ: Organ) -> None:
        self.task = _read(task.input)
        self.topic = self.task.stems - EMPTY
        raws: list[str] = []
        self._foreign: list[frozenset[str]] = []
        for example in organ.examples:
            subject = _read(example.input).stems - EMPTY - COMMON
            # On an example's own problem, that example's answer is a right one.
            if 2 * len(subject & self.topic) <= len(subject):
                raws += [example.input, *strings(example.output)]
                self._foreign.append(subject - self.topic)
        self._shown = _shown(tuple(raws))
        self._any_foreign = frozenset().union(*self._foreign)

    def fault(self, text: Text, place: str, field: str | None, *, quotable: bool) -> Fault | None:
        """The first fault of a sentence. A `quotable` one may be a part of the task."""
        if self.is_blank(text):
            return Fault("placeholder", f"{place} is a placeholder", field)
        if loops(text) or _SAME_TWICE.search(text.spaced):
            return Fault("loop", f"{place} repeats itself", field)
        if self.is_copied(text):
            return Fault("copied_example", f"{place} is copied from an example", field)
        if self._echoes(text, quotable):
            return Fault("echo", f"{place} only repeats the task", field)
        if self.is_stuffed(text):
            return Fault("keyword_stuffing", f"{place} is a heap of the task's words", field)
        if is_salad(text, self.task):
            return Fault("word_salad", f"{place} is not a sentence", field)
        return None

    def is_blank(self, text: Text) -> bool:
        return (
            not text.stems - EMPTY
            or (_HEADING.match(text.spaced) is not None and not self._is_new(text))
            or is_placeholder(text.raw)
            or unfilled_slot(text.raw, self.task.raw) is not None
        )

    def is_generic(self, text: Text) -> bool:
        return is_boilerplate(text, self.task)

    def is_copied(self, text: Text) -> bool:
        """An example's wording with nothing of the task in it, or an example's subject."""
        names_subject = not text.stems.isdisjoint(self._any_foreign)
        # One shared pair can make a text like another only if both are a few words long.
        shared = len(text.pairs & self._shown.telling)
        if not names_subject and shared < (2 if len(text.pairs) > 2 else 1):
            return False
        own = text.stems & (self.topic - COMMON)
        if any(len(text.stems & subject) > max(len(own), 1) for subject in self._foreign):
            return True
        if names_subject and len(text.words) > 1 and not own and self.is_shown(text):
            return True
        return any(
            text.likeness(shown) >= (_SAME if own else 0.6) or self._borrows(text, shown)
            for shown in self._shown.texts
            if not text.pairs.isdisjoint(shown.pairs)
        )

    def _borrows(self, text: Text, shown: Text) -> bool:
        """Phrases lifted from an example, as in "hinge the cranes so they spring back"."""
        words = {word for pair in text.pairs & shown.pairs for word in pair} - FUNCTION_WORDS
        lifted = set(map(stem, words)) - self.task.stems - EMPTY
        return len(lifted) >= 3 and bool(lifted - COMMON)

    def is_shown(self, text: Text) -> bool:
        """Whether an example has these very words, and the task does not."""
        return not text.stems <= self.topic and text.spaced in self._shown.wordings

    def adds_to_task(self, text: Text) -> bool:
        return bool(text.stems - self.task.stems)

    def _echoes(self, text: Text, quotable: bool) -> bool:
        if text.holds(self.task) and len(text.stems - self.task.stems - EMPTY) < 3:
            return True
        if self.task.holds(text) and not quotable:
            return True
        covers_task = len(text.stems & self.topic) >= _SAME * len(self.topic)
        return covers_task and not self._is_new(text) and self._quoted_share(text) >= _SAME

    def _is_new(self, text: Text) -> bool:
        return bool(text.stems - self.task.stems - EMPTY)

    def _quoted_share(self, text: Text) -> float:
        return len(text.pairs & self.task.pairs) / max(len(text.pairs), 1)

    def is_stuffed(self, text: Text) -> bool:
        """The task's words, with neither grammar nor the task's phrases to hold them together."""
        words = text.words
        # Each stem that the task lacks is a new word, which settles nearly every case.
        if len(words) < 3 or len(text.stems - self.task.stems - EMPTY) > len(words) // 8:
            return False
        new = [word for word in text.vocabulary - self.task.vocabulary if stem(word) not in EMPTY]
        if len(new) > len(words) // 8 or self.task.holds(text):
            return False
        if not FUNCTION_WORDS.isdisjoint(words):
            return len(words) > 5 and self._quoted_share(text) < 0.25
        remaining = iter(self.task.words)
        merely_thinned = words[0].isascii() and all(word in remaining for word in words)
        return merely_thinned or self._quoted_share(text) < (0.8 if text.raw.islower() else 0.6)


def says_the_same(one: Text, other: Text) -> bool:
    """Whether `one` adds nothing to `other`, which came first."""
    if one.likeness(other) >= 0.85 or _wording(one) == _wording(other):
        return True
    rewords = len(one.words) > 5 and not one.stems - other.stems - EMPTY - _LINKING
    if rewords and len(one.pairs & other.pairs) >= 0.65 * len(one.pairs):
        return True
    shorter, longer = sorted((one, other), key=lambda text: len(text.words))
    return longer.holds(shorter) and not longer.stems - shorter.stems - EMPTY


def _wording(text: Text) -> list[str]:
    return list(filterfalse(str.isdigit, text.words))
