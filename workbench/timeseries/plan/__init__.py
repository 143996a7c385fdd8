"""A `DataPipeline` as the steps of a plan."""
