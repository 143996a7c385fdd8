"""A user's own functions and expressions as a step."""
