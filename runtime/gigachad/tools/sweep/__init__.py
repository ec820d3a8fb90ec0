"""One suite on every combination of models, precisions, sparsities and organs, ranked."""
