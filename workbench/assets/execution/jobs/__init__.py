"""The work of one asset in one window, and what it reads, checks and sets aside."""
