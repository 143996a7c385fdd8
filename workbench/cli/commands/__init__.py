"""The commands, with their arguments and what they print."""
