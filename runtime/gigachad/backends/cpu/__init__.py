"""The `cpu` backend. docs/engine.md explains how it stays exact while it batches."""
