"""Reading and rewriting a user's source."""
