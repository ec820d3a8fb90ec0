"""What several of the lab's routes use."""
