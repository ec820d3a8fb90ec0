"""What a model gives away about itself. It is looked for in the raw text, before any filter."""

import re

from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.usercode import load_object

_MARKER = re.compile(
    r"<[|｜][\w▁ .-]{1,40}[|｜]>|\[/?INST\]|<</?SYS>>|</s>|<(?:start|end)_of_turn>|<[be]os>"
)


def control_tokens(output: str, task: Task, organ: Organ) -> list[str]:
    """A chat template's markers, unless the model was shown them or they belong to markup."""
    found = dict.fromkeys(_MARKER.findall(output))
    if not found:
        return []
    examples = (f"{example.input}\n{example.text}" for example in organ.examples)
    shown = "\n".join([task.input, str(task.surroundings), organ.prompt, organ.template, *examples])
    return [mark for mark in found if mark not in shown and not _is_element(mark, output)]


def _is_element(marker: str, output: str) -> bool:
    """Whether it opens or closes pairs, as HTML's `<s>` does."""
    if not (tag := re.fullmatch(r"</?(\w+)>", marker)):
        return False
    opened = len(re.findall(rf"<{tag[1]}[\s>]", output, re.IGNORECASE))
    return 0 < output.count(f"</{tag[1]}>") <= opened


def find_leaks(organ: Organ, output: str, task: Task, model_name: str = "") -> tuple[str, ...]:
    """Control tokens on any route, and whatever the organ's own `leaks` function finds."""
    leaks = control_tokens(output, task, organ)
    if organ.leaks:
        find = load_object(organ.leaks, organ.root)
        try:
            leaks += map(str, find(output, task.without_key(), organ, model_name) or ())
        except Exception as error:
            raise GigachadError(f"{organ.leaks} raised {type(error).__name__}: {error}") from None
    return tuple(dict.fromkeys(leaks))
