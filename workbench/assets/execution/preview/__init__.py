"""A DAG as the debugger shows it."""
