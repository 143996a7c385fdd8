"""Small frames and pipelines for tests."""

import numpy as np
import pandas as pd

from workbench.timeseries import DataPipeline, DataSource, FrameSource, Transformer

JANUARY = {"start": "2024-01-01", "end": "2024-01-31"}


def hours(start="2024-01-01", tz="UTC", **columns):
    columns = columns or {"price": np.arange(72.0), "load": np.arange(72.0) + 1000}
    rows = len(next(iter(columns.values())))
    return pd.DataFrame(columns, index=pd.date_range(start, periods=rows, freq="h", tz=tz))


class Apply(Transformer):
    """A user's own transformer."""

    def __init__(self, function):
        self.function = function

    def transform(self, df):
        return self.function(df)


class Watched:
    """A component that is not copied for a preview, so that a test sees what happens to it."""

    def __deepcopy__(self, memo):
        return self


class Fixed(Watched, DataSource):
    """A user's own source, which counts its calls."""

    _not_parameters = ("calls",)

    def __init__(self, answer):
        self.answer, self.calls = answer, 0

    def fetch(self, start, end):
        self.calls += 1
        return self.answer


def pipeline_of(*transformers, frame=None, **options):
    return DataPipeline([FrameSource(hours() if frame is None else frame)], transformers, **options)


def generated_orders(size=400):
    """Orders, and customers that lack numbers 61 and 62 and have number 7 twice."""
    rng = np.random.default_rng(0)
    orders = pd.DataFrame(
        {
            "order": np.arange(1, size + 1),
            "customer": rng.integers(1, 63, size),
            "status": rng.choice(["paid", "paid", "paid", "open"], size),
            "amount": rng.integers(5, 500, size),
        }
    )
    regions = rng.choice(["North", "South", "East", "West"], 60)
    regions[6] = "East"
    customers = pd.DataFrame({"customer": [*range(1, 61), 7], "region": [*regions, "West"]})
    return orders, customers
