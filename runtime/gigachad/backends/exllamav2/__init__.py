"""NVIDIA GPUs, through ExLlamaV2. Neither it nor torch is imported until a model is needed."""
