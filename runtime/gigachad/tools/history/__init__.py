"""What stored traces can answer with no model: rescoring, traffic and anchors."""
