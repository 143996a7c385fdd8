"""A small trace of each form, on generated data."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.frames import hours
from tests.ledger_form import Ledger, by_month, generated_sales
from workbench import records
from workbench.engine import context
from workbench.io.observers import RequestRecord, observer

DAYS = {"start": "2024-01-01", "end": "2024-01-03"}
ORDERS = "id,customer,price\n1,7,2.5\n2,912,3\n\n3,8,4\n4,7,\n5,8,1\n6,7,90\n"
CUSTOMERS = pd.DataFrame({"customer": [7, 8, 8, 9, 10], "region": list("nsewn")})


def ahead(df):
    return df.assign(next=df["price"].shift(-1))


def prices():
    frame = hours()
    frame.iloc[30:33, 0] = np.nan
    frame.to_csv("prices.csv", index_label="datetime")
    steps = [
        ts.ResampleTransformer("6h"),
        ts.TimezoneTransformer(),
        ts.ImputeTransformer("price"),
        ts.LagTransformer("price", 6),
        ts.LambdaTransformer(columns={"double": "price * 2"}),
        ts.LambdaTransformer(ahead),
    ]
    checks = [ts.CoverageValidator()]
    return ts.DataPipeline([ts.CsvSource("prices.csv")], steps, checks, checks, "Europe/Warsaw")


def series():
    return wb.trace(prices(), **DAYS)


class Dams(records.EskerSource):
    SOURCE_ID = "generated-dams"

    def fetch_all(self):
        observer().requested(RequestRecord("https://example.org/dams", 200, 90, 0.5))
        for raw in (
            {"id": "a", "mw": "1.5"},
            {"id": "b", "mw": "1,5"},
            {"id": "c", "mw": 2, "x": None},
        ):
            yield records.Fetched(raw, "generated", datetime(2024, 1, 1, tzinfo=UTC))


def dams():
    @records.pipeline("test.saveddams@1.0.0", source=Dams, entity_type="dam", key="code")
    class Dam:
        code: str
        mw: float

        @classmethod
        def transform(cls, raw):
            return cls(code=raw["id"], mw=float(raw["mw"]))

    return wb.trace(Dam)


def assets():
    wrapped = il.from_pipeline(prices(), key="prices", history="1D")

    @il.asset(partitioning=wrapped.partitioning)
    def dear(prices: il.Upstream):
        frame = prices.data
        return frame[frame["price"] > 28]

    return wb.trace(
        il.DAG(wrapped, dear()),
        window="2024-01-02",
    )


def priced(orders):
    return orders.dropna(subset=["price"])


def totals(customers, most):
    orders = pd.read_csv("orders.csv").pipe(priced)
    both = orders[orders["price"] < most].merge(customers, on="customer")
    for factor in (2, 3):
        both[f"times {factor}"] = both["price"] * factor
    context.log("Nearly there.")
    return both.groupby("region")["times 3"].sum()


def code():
    Path("orders.csv").write_text(ORDERS)
    return wb.trace(totals, CUSTOMERS, most=50)


class OwnError(Exception):
    pass


def refuse(orders):
    raise OwnError(f"{len(orders)} are too few")


def failing(customers):
    return refuse(customers.head(2))


FORMS = {
    "series": series,
    "records": dams,
    "assets": assets,
    "code": code,
    "ledger": lambda: wb.trace(Ledger(by_month, generated_sales(orders=12))),
    "failed": lambda: wb.trace(failing, CUSTOMERS),
}
