"""The `cpu` backend. `attention` explains how it stays exact while it batches."""
