"""Ordering jobs into a run, and handing them to the engine."""
