"""`f1`: token overlap with the nearest key, by the rules of SQuAD's evaluation."""

import re
import string
from collections import Counter

from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.scorers.keys import texts

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


@declare(version=1, needs="expected")
def f1(output: str, task: Task) -> float:
    said, keys = _tokens(output), map(_tokens, texts(task.expected))
    return max(2 * (said & key).total() / (said.total() + key.total()) for key in keys)


def _tokens(text: str) -> Counter[str]:
    """A text of which nothing would be left, such as "A" or "?", stays as it is."""
    text = text.lower()
    return Counter(_ARTICLE.sub(" ", text.translate(_NO_PUNCTUATION)).split() or [text])
