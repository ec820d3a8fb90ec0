"""Any causal model, through transformers. Neither it nor torch is imported until one is needed."""
