"""A `DataPipeline` as plain values or a YAML file, derived from its components' fields."""
