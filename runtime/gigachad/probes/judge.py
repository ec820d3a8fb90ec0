"""An answer's check and then, if the task has a key, its score."""

from gigachad.core.organ import Organ
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.pipeline.judging import Examiner


def judge(organ: Organ, output: str, task: Task, finish_reason: str = "stop") -> Verdict:
    grade = Examiner(Config(root=organ.root)).grade(organ, output, task, finish_reason)
    return grade.checked and grade.verdict
