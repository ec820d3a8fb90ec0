"""Ordinary tests as a suite: the `gigachad` marker, and the `llm` and `grade` fixtures."""
