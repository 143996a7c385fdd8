"""A `DataPipeline` as plain values or a YAML file, derived from its components' fields."""

from workbench.timeseries.serialisation.loading import from_dict, load
from workbench.timeseries.serialisation.saving import save, to_dict

__all__ = ["from_dict", "load", "save", "to_dict"]
