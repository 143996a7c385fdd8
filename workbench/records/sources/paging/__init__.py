"""APIs that give their rows a page at a time."""
