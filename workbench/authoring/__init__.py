"""Pipelines in the making: what the builder edits, with no view of its own."""
