"""The workbench that edits its pipeline."""
