"""Sharing a disk: locks, size limits, and running out of room."""
