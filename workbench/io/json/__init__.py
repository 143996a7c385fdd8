"""Reading the rows of a JSON document."""
