"""A run's dates and zones, and how far its steps reach."""
