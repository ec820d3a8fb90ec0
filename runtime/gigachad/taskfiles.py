"""Public: reading task files."""

from gigachad.pipeline.suites import load_suite, read_suite
from gigachad.tasks.row import Row
from gigachad.tasks.rows import read_rows
from gigachad.tasks.tasks import load_tasks

__all__ = ["Row", "load_suite", "load_tasks", "read_rows", "read_suite"]
