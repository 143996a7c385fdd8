"""Tables and plain values as JSON and Parquet, for fixtures, saved traces and spilled frames."""
