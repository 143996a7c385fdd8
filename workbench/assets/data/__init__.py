"""From what `data()` returns to what is stored: shape, normalize, conform."""

from workbench.assets.data.materialization import MaterializationStrategy, prepare
from workbench.assets.data.normalizer import DataFrameNormalizer, Normalizer
from workbench.assets.data.schemas import Schema, schema
from workbench.assets.data.tables import as_frame, as_rows, is_table, row_count

__all__ = [
    "DataFrameNormalizer",
    "MaterializationStrategy",
    "Normalizer",
    "Schema",
    "as_frame",
    "as_rows",
    "is_table",
    "prepare",
    "row_count",
    "schema",
]
