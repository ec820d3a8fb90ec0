"""`gigachad.verify`: judging one answer, with no pipeline around it."""

from collections.abc import Mapping
from typing import Any

from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.core.task import Task, as_task
from gigachad.core.verdict import Verdict
from gigachad.pipeline.judging import Examiner


def verify(route: str, output: str, task: str | Mapping[str, Any] | Task) -> Verdict:
    """The route's check on `output` and then, if the task has a key, its score."""
    if not isinstance(output, str):
        raise GigachadError(f"the output must be text, not {type(output).__name__}")
    config = load_config()
    examiner, organ, row = Examiner(config), config.route(route), as_task(task)
    checked = examiner.check(organ, output, row)
    if not checked and row.tests is None:  # Tests overrule the examples in a task's text.
        return checked
    return examiner.grade(organ, output, row, checked=checked).verdict
