import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.blame import filled_outages, gap_origin

ZONE = "Europe/Warsaw"
# The clocks go forward on 31 March.
HOURS = pd.date_range("2024-03-26", "2024-04-05", freq="h", tz=ZONE, inclusive="left")
LAG = ts.LagTransformer("price", [1], "1D")


def at(text):
    return pd.Timestamp(f"2024-{text}", tz=ZONE)


def prices(absent=False):
    """No price on 28 March from 07:00 to 10:00."""
    frame = pd.DataFrame({"price": np.arange(len(HOURS), dtype=float), "load": 1.0}, HOURS)
    out = (frame.index >= at("03-28 07:00")) & (frame.index < at("03-28 10:00"))
    return frame[~out] if absent else frame.assign(price=frame["price"].mask(out))


def traced(*transformers, frame=None, checks=(), **arguments):
    source = ts.FrameSource(prices() if frame is None else frame)
    steps = [ts.TimezoneTransformer(), *transformers]
    pipeline = ts.DataPipeline([source], steps, checks, timezone=ZONE)
    return wb.trace(pipeline, **{"start": "2024-03-26", "end": "2024-04-04"} | arguments)


@pytest.mark.parametrize("absent", [False, True])
@pytest.mark.parametrize(
    ("start", "end", "blamed"),
    [
        ("03-29 07:00", "03-29 10:00", "FrameSource"),
        ("03-26", "03-27", "LagTransformer"),
    ],
)
def test_a_lagged_outage_blames_the_source_and_the_first_day_the_lag(absent, start, end, blamed):
    t = traced(LAG, frame=prices(absent))

    assert gap_origin(t[-1], "price_d-1", at(start), at(end)) == blamed


def test_absent_rows_of_a_lagged_column_blame_the_source():
    t = traced(LAG, frame=prices(absent=True))

    assert gap_origin(t[-1], "price_d-1", at("03-28 07:00"), at("03-28 10:00")) == "FrameSource"


def test_an_outage_is_followed_through_a_rename_a_lag_and_a_profile():
    t = traced(
        ts.DSTNormalizeTransformer("1h"),
        ts.DailyProfileTransformer("price", "1h"),
        ts.LagTransformer("price_h08", [2], "1D"),
        ts.LambdaTransformer(func=lambda df: df.rename(columns={"price_h08_d-2": "morning"})),
    )

    assert gap_origin(t[-1], "morning", at("03-30"), at("03-31")) == "FrameSource"
    assert gap_origin(t[-1], "morning", at("03-26"), at("03-28")) == "LagTransformer"


def test_a_lagged_hole_that_a_step_made_blames_that_step():
    cut = ts.LambdaTransformer(func=lambda df: df.mask(df == 30))

    t = traced(cut, LAG)

    assert gap_origin(t[-1], "price_d-1", at("03-28 06:00"), at("03-28 07:00")) == t[-2].name


def test_the_hour_that_a_daily_lag_cannot_find_after_spring_blames_the_lag():
    t = traced(LAG)

    assert gap_origin(t[-1], "price_d-1", at("04-01 02:00"), at("04-01 03:00")) == "LagTransformer"


def test_a_step_with_a_faulty_hook_is_blamed_as_an_opaque_one():
    class Late(ts.Transformer):
        def transform(self, df):
            return df.assign(late=df["price"].shift(24))

        def cell_origins(self, *_):
            raise KeyError

    assert gap_origin(traced(Late())[-1], "late", at("03-29 07:00"), at("03-29 10:00")) == "Late"


def test_a_lagged_spike_blames_the_source():
    frame = prices()
    frame.loc[at("04-02 12:00"), "price"] = 9000
    check = ts.PlausibilityValidator(ranges={"price_d-1": [0, 1000]})

    findings = traced(LAG, frame=frame, checks=[check]).findings

    spikes = [f for f in findings if f.column == "price_d-1" and f.level == "error"]
    assert [(f.start, f.first_seen) for f in spikes] == [(at("04-03 12:00"), "FrameSource")]


def test_a_filled_outage_counts_its_own_cells_and_their_lags():
    (outage,) = filled_outages(traced(ts.ImputeTransformer("price"), LAG))

    assert (outage.start, outage.end) == (at("03-28 07:00"), at("03-28 10:00"))
    assert (outage.first_seen, outage.filled_by) == ("FrameSource", "ImputeTransformer")
    assert (outage.column, outage.cells, outage.final_cells, outage.exact) == ("price", 3, 6, True)


def test_a_daily_minimum_and_maximum_both_rest_on_a_filled_value():
    stats = ts.DailyStatsTransformer("price", stats=["min", "max", "last"], freq="1h")

    t = traced(ts.ImputeTransformer("price"), ts.DSTNormalizeTransformer("1h"), stats)

    assert [outage.final_cells for outage in filled_outages(t)] == [3 + 24 + 24]


@pytest.mark.parametrize("doubled", [False, True])
def test_each_filled_column_has_its_own_count(doubled):
    frame = prices()
    frame.loc[at("03-27 01:00"), "load"] = None
    last = [ts.LambdaTransformer(func=lambda df: df * 2)] if doubled else []

    found = filled_outages(traced(ts.ImputeTransformer(["price", "load"]), LAG, *last, frame=frame))

    counts = [(outage.column, outage.final_cells, outage.exact) for outage in found]
    assert counts == [("price", 6, True), ("load", 1, True)]


def test_a_filled_copy_is_listed_under_its_own_name():
    found = filled_outages(traced(ts.ImputeTransformer("price", suffix="_full"), LAG))

    assert [(o.column, o.cells, o.final_cells) for o in found] == [("price_full", 3, 3)]


@pytest.mark.parametrize(
    "step", [LAG, ts.ResampleTransformer("1D"), ts.DSTNormalizeTransformer("1h")]
)
def test_a_lag_a_wider_bin_and_the_made_up_spring_hour_fill_no_outage(step):
    assert filled_outages(traced(step)) == []


def test_counting_fetches_nothing_even_where_the_padding_was_too_short():
    fetches = []

    class Counted(ts.DataSource):
        def fetch(self, start, end):
            fetches.append(start)
            frame = prices().tz_convert("UTC")
            frame.loc[at("03-27") : at("03-31"), "price"] = None
            return frame[start:end]

    steps = [ts.ImputeTransformer("price"), ts.LagTransformer("price")]
    pipeline = ts.DataPipeline([Counted()], [*steps, ts.ImputeTransformer("load")], timezone=ZONE)
    t = wb.trace(pipeline, start="2024-03-26", end="2024-04-04", history="1D")
    before = len(fetches)

    assert [outage.cells for outage in filled_outages(t)] == [97]
    assert len(fetches) == before
