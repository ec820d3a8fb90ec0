"""A sentence that is no answer, whatever it means: a placeholder, a loop, a copy or an echo."""

from functools import lru_cache

from gigachad.checks.filler import is_placeholder, loops, unfilled_slot
from gigachad.checks.words import Text, strings
from gigachad.core.faults import Fault
from gigachad.core.organ import Organ
from gigachad.core.task import Task

_MOSTLY = 0.6
_read = lru_cache(maxsize=256)(Text)


class Shown:
    """What the model was shown, and so may have copied: the task, and the organ's examples."""

    def __init__(self, task: Task, organ: Organ) -> None:
        self.task = Text(task.input)
        # On an example's own problem, that example's answer is a right one.
        others = [one for one in organ.examples if not self.task.holds(_read(one.input))]
        self._examples = [_read(s) for one in others for s in (one.input, *strings(one.output))]

    def fault(
        self, text: Text, place: str, field: str | None, *, idea: bool = False
    ) -> Fault | None:
        """A statement of the problem may quote it, in an example's pattern. An `idea` may not."""
        if self.is_placeholder(text):
            return Fault("placeholder", f"{place} is a placeholder", field)
        if loops(text):
            return Fault("loop", f"{place} repeats itself", field)
        if any(self._copies(text, shown, idea) for shown in self._examples if len(shown.words) > 3):
            return Fault("copied_example", f"{place} is copied from an example", field)
        if adds_nothing(text, self.task) or (idea and self.task.holds(text)):
            return Fault("echo", f"{place} only repeats the task", field)
        return None

    def is_placeholder(self, text: Text) -> bool:
        slot = unfilled_slot(text.raw, self.task.raw)
        return not text.words or is_placeholder(text.raw) or slot is not None

    def is_an_examples(self, text: Text) -> bool:
        """Whether an example has these very words, and the task does not."""
        return any(text.words == shown.words for shown in self._examples) and not (
            text.stems <= self.task.stems
        )

    def _copies(self, text: Text, shown: Text, idea: bool) -> bool:
        if text.holds(shown):
            return True
        is_adapted = not idea and bool((text.stems - shown.stems) & self.task.stems)
        return not is_adapted and text.likeness(shown) >= _MOSTLY


def adds_nothing(text: Text, earlier: Text) -> bool:
    """Whether it is the earlier text again, with at most a word's difference at the ends."""
    shorter, longer = sorted((text, earlier), key=lambda one: len(one.words))
    return longer.holds(shorter) and len(longer.stems - shorter.stems) <= 1
