"""Running a record pipeline for real."""
