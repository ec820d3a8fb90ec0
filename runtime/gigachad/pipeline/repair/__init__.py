"""Mending an answer that failed its check."""

VERSION = 2
"""Of the shim and of the wound's method. The wound's prompt and settings are hashed apart."""
