"""A source of generated rows, which notes what it is asked for."""

import numpy as np
import pandas as pd

import workbench.timeseries as ts
from tests.frames import Watched


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def hours(start="2024-01-01", days=10):
    index = pd.date_range(start, periods=24 * days, freq="h", tz="UTC")
    return pd.DataFrame({"price": np.arange(len(index)) + 0.5}, index=index)


class Publisher(Watched, ts.DataSource):
    """Leaves out a column that has no value in the range, as ENTSO-E does."""

    def __init__(self, table):
        self.table, self.asked, self.settled_until = table, [], None

    def get_cache_config(self):
        return {}

    def fetch(self, start, end):
        self.asked.append((start, end))
        rows = self.table[(self.table.index >= start) & (self.table.index < end)]
        rows = rows.dropna(axis=1, how="all")
        if self.settled_until:
            rows.attrs["settled_until"] = self.settled_until
        return rows


def run(source, start="2024-01-01", end="2024-01-04", cache=True, **options):
    return ts.DataPipeline([source], **options).run(start, end, cache)
