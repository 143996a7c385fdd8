"""The pipelines of which 0.2.0 saved the fixtures in generated-format-1-forms."""

from datetime import UTC, datetime

import pandas as pd

import workbench.assets as il
import workbench.timeseries as ts
from workbench import records

HOURS = pd.date_range("2024-01-01", periods=24, freq="h", tz="UTC")
PRICES = pd.DataFrame({"price": [1.0, None, *range(22)]}, HOURS)


def coerced(df):
    return df.assign(n=pd.to_numeric(pd.Series("x", df.index), errors="coerce"))


def series():
    steps, checks = [ts.LambdaTransformer(coerced)], [ts.CoverageValidator("price")]
    return ts.DataPipeline([ts.FrameSource(PRICES)], steps, checks)


def assets():
    @il.asset
    def orders():
        return pd.DataFrame({"key": [1, 1], "net": [2, 3]})

    @il.asset
    def pairs(orders: il.Upstream):
        return orders.data.merge(orders.data, on="key")

    return il.DAG(orders(), pairs())


class Dams(records.EskerSource):
    SOURCE_ID = "generated-dams"

    def fetch_all(self):
        yield records.Fetched(
            {"id": "a", "mw": "1.5"}, "generated", datetime(2024, 1, 1, tzinfo=UTC)
        )


def dams():
    @records.pipeline("test.olddams@1.0.0", source=Dams, entity_type="dam", key="code")
    class Dam:
        code: str
        mw: float

        @classmethod
        def transform(cls, raw):
            return cls(code=raw["id"], mw=float(raw["mw"]))

    return Dam


FORMS = {"series": series, "assets": assets, "records": dams}
