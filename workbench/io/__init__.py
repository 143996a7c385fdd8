"""Reading and writing bytes, with no knowledge of pipelines."""
