"""Public: Hypothesis strategies for what models write."""

from gigachad.probes.fuzz.strategies import (
    Answer,
    Damaged,
    arbitrary_text,
    damaged_answers,
    damaged_json,
    json_documents,
    json_values,
    schema_values,
    tasks,
    valid_answers,
)

__all__ = [
    "Answer",
    "Damaged",
    "arbitrary_text",
    "damaged_answers",
    "damaged_json",
    "json_documents",
    "json_values",
    "schema_values",
    "tasks",
    "valid_answers",
]
