"""A `DataPipeline` as plain values or a YAML file, derived from its components' fields."""

from workbench.timeseries.yaml.reader import from_dict, load
from workbench.timeseries.yaml.writer import save, to_dict

__all__ = ["from_dict", "load", "save", "to_dict"]
