"""From the first rows of a source to its fields and its key."""
