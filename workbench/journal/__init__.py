"""The record that each real run leaves: what is kept of it, and where. `past_runs` reads it."""
