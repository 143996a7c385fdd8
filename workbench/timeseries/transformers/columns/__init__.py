"""The steps that choose and name columns."""
