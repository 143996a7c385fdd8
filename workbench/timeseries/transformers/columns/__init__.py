"""Choosing, naming, reading and adding columns."""
