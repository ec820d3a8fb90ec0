"""Judging an answer with its key. Nothing here steers a repair or a choice."""

from gigachad.scorers.scorer import Scorer, score

__all__ = ["Scorer", "score"]
