"""What a partition was made from, whether that has changed, and whether a write would lose data."""
