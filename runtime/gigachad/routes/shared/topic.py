"""Whether an answer is about its task: by the words that they share, and then by meaning."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from gigachad.checks.words import FUNCTION_WORDS, Text, stem
from gigachad.routes.shared.meaning import closeness
from gigachad.routes.shared.vocabulary import COMMON, EMPTY

# Fitted on the audit's bank, where a false accept is the worse error. See docs/audit.md.
_CLEAR_OVERLAP = 1.1
_COVERAGE_WEIGHT, _RIVAL_WEIGHT = 0.73, 0.1
WHOLE_ANALYSIS, TWO_SENTENCES, REASONS = 0.535, 0.5, 0.425
_ONE_FIELD, _TWO_FIELDS = 0.1, 0.165
_UNSPECIFIC = EMPTY | COMMON
# The vectors know English. To them, any two texts in another script are alike.
_OVERLAP_ALONE = 0.5
_LONGEST_TASK = 36
_SEGMENT_END = re.compile(r"[.;:!?()\[\]\n]| [-–—] ")
_HEAP = 3


def is_about(task: Text, parts: Sequence[Text], bar: float) -> bool:
    """`parts` are the answer's fields. A longer answer has more chances, so a higher `bar`."""
    topic = task.stems - EMPTY
    if not topic:
        return True
    spread = Counter(root for part in parts for root in part.stems - EMPTY)
    shared = topic & spread.keys()
    opening = [root for root in map(stem, task.words[:24]) if root in topic - COMMON][:3]
    weak = len(shared & COMMON) + (not shared.isdisjoint(opening))
    # Longer tasks share more words by chance.
    overlap = (len(shared - COMMON) + weak / 2) / math.sqrt(min(len(topic), _LONGEST_TASK))
    if overlap >= _CLEAR_OVERLAP or not _is_latin(task):
        return overlap >= _OVERLAP_ALONE
    # Another task's answer names its own subject in field after field.
    own = max((spread[root] for root in shared - COMMON), default=1)
    rival = max((spread[root] for root in spread.keys() - topic - COMMON), default=0)
    near = closeness([task], parts)
    doubt = _RIVAL_WEIGHT * max(rival - own, 0)
    return near.cosine + _COVERAGE_WEIGHT * near.coverage - doubt >= bar


def without_heaps(task: Text, text: Text) -> Text:
    """The text less any bare run of the task's words that is tacked on to a sentence."""
    if len(text.stems & task.stems) < _HEAP or not text.raw.isascii():
        return text
    segments = _SEGMENT_END.split(text.raw.rstrip(". "))
    joined = (task.vocabulary - FUNCTION_WORDS) | {"and"}
    kept: list[str] = []
    for words in [text.words] if len(segments) == 1 else (Text(part).words for part in segments):
        run = list(takewhile(joined.__contains__, reversed(words)))[::-1]
        size = len(run) - run.count("and")
        # At the end of a sentence, "boots and stiff soles" is ordinary prose.
        is_prose = run != words and (
            (size == _HEAP and "and" in run)
            or 2 * len(task.pairs.intersection(pairwise(run))) >= size - 1
        )
        kept += words if size < _HEAP or is_prose else words[: -len(run)]
    return text if len(kept) == len(text.words) else Text(" ".join(kept))


def is_astray(task: Text, parts: dict[str, Text], *fields: str) -> bool:
    """Whether these fields have nothing to do with the task or with the other fields."""
    inside = [parts[field] for field in fields]
    outside = [task, *(part for field, part in parts.items() if field not in fields)]
    if task.stems <= EMPTY or any(
        (a.stems & b.stems) - _UNSPECIFIC for a in inside for b in outside
    ):
        return False
    return closeness(inside, outside).cosine < (_ONE_FIELD if len(fields) == 1 else _TWO_FIELDS)


def _is_latin(text: Text) -> bool:
    return 2 * sum(word.isascii() for word in text.words) > len(text.words)
