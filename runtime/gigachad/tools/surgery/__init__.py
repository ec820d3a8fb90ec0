"""Pruning a checkpoint's projection weights into a new folder."""
