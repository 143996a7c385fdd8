"""Storing a table so that it reads back as it was written."""
