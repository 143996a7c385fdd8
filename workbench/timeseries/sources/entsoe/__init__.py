"""The ENTSO-E Transparency Platform."""

from workbench.timeseries.sources.entsoe.documents import EntsoeApiError
from workbench.timeseries.sources.entsoe.source import EntsoeSource

__all__ = ["EntsoeApiError", "EntsoeSource"]
