"""One run as a workbench shows it: the header, the rail, and the saved output."""
