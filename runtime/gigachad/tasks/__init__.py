"""Task files: JSON Lines, JSON, CSV and TSV, and the published code benchmarks."""
