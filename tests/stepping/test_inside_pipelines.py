"""Look-ahead and filled outages reach into the user's own sources and transformers."""

import numpy as np
import pandas as pd

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.blame import filled_outages

HOUR = pd.Timedelta("1h")


def prices():
    hours = pd.date_range("2024-03-01", periods=24, freq="h", tz="UTC")
    return pd.DataFrame({"price": np.arange(24.0)}, hours)


def traced(source, *transformers):
    pipeline = ts.DataPipeline([source], list(transformers), timezone="UTC")
    return wb.trace(pipeline, start="2024-03-01", end="2024-03-01")


def test_a_leak_inside_a_source_is_found():
    class Peeking(ts.DataSource):
        def fetch(self, start, end):
            frame = prices()
            frame["next"] = frame["price"].shift(-1)
            return frame

    (leak,) = traced(Peeking()).lookahead()

    assert (leak.step, leak.column, leak.reach) == ("Peeking", "next", HOUR)


def test_a_source_may_label_its_hours_by_their_starts():
    class EndLabelled(ts.DataSource):
        def fetch(self, start, end):
            frame = prices()
            frame.index = frame.index - HOUR
            return frame

    found = traced(EndLabelled()).lookahead()

    assert (list(found), found.unprobed) == ([], {})


def test_cells_made_from_a_fill_in_the_same_transformer_rest_on_it():
    class Filled(ts.Transformer):
        def transform(self, df):
            filled = df.ffill()
            return filled.assign(double=filled["price"] * 2)

    frame = prices()
    frame.iloc[5:8] = np.nan

    (outage,) = filled_outages(traced(ts.FrameSource(frame), Filled()))

    assert (outage.filled_by, outage.cells, outage.final_cells) == ("Filled", 3, 6)
