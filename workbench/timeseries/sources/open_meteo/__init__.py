"""Weather forecasts as they stood on each day, from Open-Meteo."""

from workbench.timeseries.sources.open_meteo.source import OpenMeteoSource

__all__ = ["OpenMeteoSource"]
