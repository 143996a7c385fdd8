"""Finding the files that a user names."""
