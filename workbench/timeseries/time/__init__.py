"""Zones, dates, durations and the calendar of an index."""
