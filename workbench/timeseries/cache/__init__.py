"""Keeping what sources fetched on disk: by stretch of time, or as one run in a named file."""
