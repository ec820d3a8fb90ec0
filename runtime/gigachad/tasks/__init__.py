"""Task files: JSON Lines, JSON, CSV and TSV, and the published code benchmarks."""

from gigachad.tasks.row import Row
from gigachad.tasks.rows import read_rows
from gigachad.tasks.tasks import load_suite, load_tasks

__all__ = ["Row", "load_suite", "load_tasks", "read_rows"]
