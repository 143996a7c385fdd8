"""A trace as one file: a zip archive of a JSON description and Parquet columns."""
