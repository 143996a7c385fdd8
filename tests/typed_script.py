"""A user's script, for mypy alone. Strict mypy fails on an `ignore` that no error needs."""

from typing import assert_type

import pandas as pd

import workbench as wb
import workbench.timeseries as ts
from workbench.widgets.builder import Builder


@wb.component
class Scale(ts.Transformer):
    column: str
    by: float = 2

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        return df.assign(**{self.column: df[self.column] * self.by})


pipeline = ts.DataPipeline(
    sources=[ts.CsvSource("prices.csv"), ts.CalendarSource("PL")],
    transformers=[Scale("price", 3), ts.LagTransformer("price", [1, 7], "day")],
    validators=[ts.CoverageValidator(["price"])],
)

assert_type(wb.trace(pipeline, start="2024-01-01", end="2024-01-31"), wb.Trace)
assert_type(wb.build("prices.csv"), Builder)
assert_type(wb.timeseries.ResampleTransformer("1h"), ts.ResampleTransformer)
assert_type(wb.assets.MemoryDestination(), wb.assets.MemoryDestination)
assert_type(wb.records.read("plants.parquet"), wb.records.Dataset)

wb.trcae(pipeline)  # type: ignore[attr-defined]
ts.LagTransfromer("price")  # type: ignore[attr-defined]
ts.LagTransformer("price", "seven")  # type: ignore[arg-type]
Scale("price", times=3)  # type: ignore[call-arg]
