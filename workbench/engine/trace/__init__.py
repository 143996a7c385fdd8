"""A run that happened, as plain data, and what is read from one."""
