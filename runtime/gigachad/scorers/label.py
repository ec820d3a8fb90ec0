"""`label`: the answer is the key's class, in any case."""

import unicodedata
from typing import Any

from gigachad.core.errors import GigachadError
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.scorers.keys import as_text, texts

_DRESSING = " \"'`*“”‘’"
_LONGEST = 200


def class_of(name: str) -> str:
    """What all spellings of one class share. Quotes, emphasis and a full stop do not count."""
    plain = " ".join(unicodedata.normalize("NFC", name.casefold()).split())
    return plain.lstrip(_DRESSING).rstrip(f"{_DRESSING}.!。") or plain


def key_classes(expected: Any) -> list[str]:
    """The classes that are right, as the key spells them."""
    if isinstance(record := _record(expected), dict):
        if len(record) != 1:
            raise GigachadError(
                f"the scorer label needs one class in `expected`, not {brief(list(record))};"
                " the scorer fields takes several"
            )
        [expected] = record.values()
    return texts(expected)


@declare(version=1, needs="expected")
def label(output: str, task: Task, *, field: str | None = None) -> Score:
    keys = key_classes(task.expected)
    if field is None and isinstance(record := _record(task.expected), dict):
        [field] = record
    given = _class_given(output, field)
    for key in keys:
        if class_of(key) == class_of(given):
            return Score(True, label=key)
    reason = f"expected {' or '.join(map(brief, keys))}, got {brief(given)}"
    return Score(False, reason=reason, label=given[:_LONGEST])


def _record(expected: Any) -> Any:
    return decoded(expected) if isinstance(expected, str) and expected[:1] == "{" else expected


def _class_given(output: str, field: str | None) -> str:
    """The whole answer or, of JSON, its one value. Prose around a class names none."""
    answer = decoded(output) if output[0] in '{["' else output
    if isinstance(answer, dict):
        if field is not None:
            answer = answer.get(field)
        elif len(answer) == 1:
            [answer] = answer.values()
    if isinstance(answer, list) and len(answer) == 1:
        [answer] = answer
    return output if answer is None or isinstance(answer, dict | list) else as_text(answer)
