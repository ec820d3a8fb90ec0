"""Training data: harvesting it from traces, and keeping scored tasks out of it."""
