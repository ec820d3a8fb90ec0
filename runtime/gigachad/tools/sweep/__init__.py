"""One suite on every combination of models, precisions and organs, ranked."""
