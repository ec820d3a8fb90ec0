"""What the commands do with traces, weights and claims."""
