"""Plans, the one loop that runs them, and the traces that it leaves."""
