"""What the model says of one premise and hypothesis."""

from typing import NamedTuple


class Relation(NamedTuple):
    """Probabilities, which add up to 1."""

    entailment: float
    neutral: float
    contradiction: float
