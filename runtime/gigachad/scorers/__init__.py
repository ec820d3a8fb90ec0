"""Judging an answer with its key. Nothing here steers a repair or a choice."""
