"""Code that compiles, has a real body, and passes the examples in the task's own text."""

from gigachad.core.functions import declare
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.sandbox.answers import try_code


@declare(version=2)
def verify_code(output: str, task: Task) -> Verdict:
    return try_code(output, Task(task.input, entry_point=task.entry_point))
