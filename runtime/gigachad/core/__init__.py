"""Values that every layer shares, and the plumbing that reads and writes them."""
