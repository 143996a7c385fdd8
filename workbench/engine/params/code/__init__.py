"""Reading the user's own code: its syntax, its classes, and telling it from libraries."""
