"""Record pipelines."""
