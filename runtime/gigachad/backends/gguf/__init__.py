"""A GGUF file as a model, served by a llama-server of its own."""
