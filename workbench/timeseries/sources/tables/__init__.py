"""Local tables as sources: CSV, Parquet and frames in memory."""
