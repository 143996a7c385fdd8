"""A user's script, for mypy alone. Strict mypy fails on an `ignore` that no error needs."""

from collections.abc import Callable, Iterator
from typing import ClassVar, assert_type

import pandas as pd

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from workbench.widgets.builder.view import Builder
from workbench.widgets.past_runs import RunsView
from workbench.widgets.workbench import Workbench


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

# One value or several.
assert_type(ts.LagTransformer("price", lags=1).lags, tuple[int, ...])
ts.LagTransformer(["price", "load"], lags=range(1, 8))
ts.DailyStatsTransformer("price", stats="mean")
ts.RollingTransformer("price", stats="std")
ts.RollingTransformer("price", stats=["min", "max"])
ts.RollingTransformer("price", stats="mode")  # type: ignore[arg-type]
ts.CsvSource(["a.csv", "b.csv"], skip_lines=2, missing_values="-")
ts.CsvSource("meters.csv", series_column="meter", rename={"kWh": "load"}, known="+1h")
ts.FrameSource(pd.DataFrame(), stamps="end")
ts.EntsoeSource("PL", type="load")
ts.EntsoeSource("PL", type=["price", "load"])
ts.OpenMeteoSource(locations="warsaw:52.23:21.01", agg="mean")
ts.OpenMeteoSource(locations={"warsaw": {"latitude": 52.23, "longitude": 21.01}}, agg=["min"])
ts.CalendarSource("PL", categories="bank", regimes="covid")
ts.CalendarSource("PL", regimes={"reform": "2024-06-14"})
wb.checks.Unique("id")
wb.checks.AcceptedValues("state", {"open", "paid"})
wb.checks.AcceptedValues("version", 2)

assert_type(wb.show(pipeline, start="2024-01-01", end="2024-01-31"), Workbench)
assert_type(wb.show("analysis.py"), Workbench)
assert_type(wb.show(wb.runs()), RunsView)
wb.show(pipeline, panel=3)  # type: ignore[call-overload]


@il.asset
def orders() -> list[dict[str, int]]:
    return [{"id": 1}]


@il.asset(
    partitioning=il.TimePartitionConfig(column="day", start="2024-01-01"),
    checks=[wb.checks.Unique("id")],
)
def totals(context: il.ExecutionContext, orders: pd.DataFrame) -> pd.DataFrame:
    return orders


@il.view(dialect="duckdb")
def recent(orders: il.TableReference) -> str:
    return f"select * from {orders}"


@il.reference(table="rates")
def rates() -> None: ...


@il.config
class Settings(il.Config):
    region: str = "eu"


@il.schema
class Order(il.Schema):
    id: int


@il.source(dataset="shop")
class Shop(il.Source):
    @il.asset(schema=Order)
    def sales(self, context: il.ExecutionContext) -> list[Order]:
        return [Order(id=1)]

    @il.asset
    def refunds(self) -> list[Order]:
        return []


@il.source
def bank() -> list[type[il.Asset]]:
    return [rates]


lake = il.ParquetDestination(base_path="lake")
assert_type(orders(destinations=lake), il.Asset)
totals().run("2024-01-01")
assert_type(totals, type[il.Asset])
assert_type(recent(), il.View)
assert_type(rates(), il.Reference)
assert_type(bank(), il.Source)
assert_type(Settings().region, str)
assert_type(Shop(destinations=[lake]).sales, il.Asset)
assert_type(Shop().refunds, il.Asset)
assert_type(Shop.refunds, type[il.Asset])
assert_type(il.DAG(orders(), totals, Shop()).materialize(), il.RunResult)
il.asset(partitoning=None)  # type: ignore[call-overload]


@wb.records.pipeline("xx.plants@1.0.0", entity_type="plant", key="code", url="plants.json")
class Plant:
    code: str

    @classmethod
    def transform(cls, raw: dict[str, str]) -> "Plant":
        return cls(code=raw["id"])


assert_type(wb.records.run(Plant), wb.records.RunResult)
Plant(cod="a")  # type: ignore[call-arg]


class Yields(wb.records.BulkCsvSource):
    URL: ClassVar[str] = "yields.csv"
    SOURCE_ID: ClassVar[str] = "xx.yields"
    DELIMITER: ClassVar[str] = ";"


class Years(wb.records.EskerSource):
    SOURCE_ID = "xx.years"

    def fetch_shards(self) -> list[Callable[[], Iterator[wb.records.Fetched]]]:
        return [self.fetch_all]

    def fetch_all(self) -> Iterator[wb.records.Fetched]:
        yield self.fetch_cached("2024")
