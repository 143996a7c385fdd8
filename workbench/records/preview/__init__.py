"""A record pipeline as a plan to preview."""
