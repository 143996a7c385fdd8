"""The kernel's half of the grid: it holds the data, and answers for what is on screen."""
