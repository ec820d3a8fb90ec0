"""Mending an answer that failed its check."""
