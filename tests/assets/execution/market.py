"""A small graph over generated prices, for tests of what is stale and what is kept."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.storage.shelf import MAKERS

DAILY = il.TimePartitionConfig(column="date", allow_window=True)
DAYS = "2024-01-01..2024-01-04"
HOURS = pd.date_range("2024-01-01", periods=5 * 24, freq="h", tz="UTC", name="datetime")
PRICES = pd.DataFrame({"price": np.arange(len(HOURS)) + 0.5, "load": 7}, HOURS)


class Shelf(il.Destination):
    """A user's class, which writes a window at once."""

    held: dict = {}  # noqa: RUF012

    def write(self, context, data):
        for partition, rows in context.slices(data):
            self.held[context.asset.table, partition] = rows

    def read_partition(self, context, partition):
        if (context.asset.table, partition) not in self.held:
            raise il.errors.DataNotFoundError
        return self.held[context.asset.table, partition]


STORES = MAKERS | {"own": lambda folder: Shelf()}


class Pricing(il.Config):
    rate: float = 2.0
    token: str = il.SecretField(default="")


def export(frame=PRICES, name="prices.csv"):
    frame.to_csv(name)
    return ts.CsvSource(Path(name))


def wrap(store, sources, *steps, **settings):
    pipeline = ts.DataPipeline(sources, steps, timezone="UTC")
    return il.from_pipeline(pipeline, key="prices", destinations=[store], **settings)


def graph(store, *, rate=2.0, fee=1, lag=24, power=1):
    @il.asset
    def fees():
        return [{"fee": fee, "since": datetime(2020, 1, 1, tzinfo=UTC), "note": None}]

    @il.asset(partitioning=DAILY)
    def costs(prices: il.Upstream, fees: il.Upstream, pricing: Pricing):
        extra = sum(row["fee"] for row in fees.rows)
        return [
            {"date": row["date"], "eur": row["price"] ** power * pricing.rate + extra}
            for row in prices.rows
        ]

    return il.DAG(
        wrap(store, [ts.CsvSource("prices.csv")], ts.LagTransformer("price", [lag])),
        fees(destinations=[store]),
        costs(destinations=[store], pricing=Pricing(rate=rate)),
    )


def rows(asset, window=None):
    window = window and asset.partitioning.parse_window(window)
    return il.run(il.Upstream.read(asset, asset, window, {}, parameter="")).rows


def statuses(dag, name, window=DAYS):
    """One letter for each partition: fresh, stale, missing, or x for failed."""
    found = dag.status(window)[name].values()
    return "".join("x" if state.status == "failed" else state.status[0] for state in found)


def reason(dag, name, key=None):
    return dag.status(key)[name][key].reason
