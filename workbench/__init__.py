"""A debugger for data pipelines."""
