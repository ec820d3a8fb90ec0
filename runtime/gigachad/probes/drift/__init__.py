"""How far a model has moved from another, token by token, on a suite's own prompts."""
