"""A run's output on disk."""
