import numpy as np
import pandas as pd
import pytest

import workbench.timeseries as ts
from tests.timeseries.transformers.generated import WARSAW, series
from tests.timeseries.transformers.linked import traced


@pytest.mark.parametrize(
    ("zone", "start", "at", "kept"),
    [
        (WARSAW, "2024-03-30", "00:00", [0, 24, 47]),
        (WARSAW, "2024-03-30", "02:00", [2, 26, 49]),  # 03:00 stands in for the skipped hour.
        (WARSAW, "2024-10-26", "00:00", [0, 24, 49]),
        (WARSAW, "2024-10-26", "02:00", [2, 26, 51]),
        (WARSAW, "2024-10-26 05:00", "00:00", [19, 44]),
        ("America/Havana", "2024-03-09", "00:00", [0, 24, 47]),
        ("America/Havana", "2024-11-02", "00:00", [0, 24, 49]),
        (None, "2024-03-30", "12:00", [12, 36]),
    ],
)
def test_each_local_day_keeps_one_row(zone, start, at, kept):
    frame = series(np.arange(60), start, tz=zone)

    pd.testing.assert_frame_equal(ts.DailyRowTransformer(at).transform(frame), frame.iloc[kept])


def test_after_a_profile_a_row_holds_its_day_and_lags_go_by_days():
    steps = [
        ts.TimezoneTransformer(),
        ts.DSTNormalizeTransformer(),
        ts.DailyProfileTransformer("x"),
        ts.DailyRowTransformer(),
        ts.LagTransformer("x_h*", 1, "1D"),
    ]
    source = ts.FrameSource(series(np.arange(400.0), "2024-10-20", tz=WARSAW))
    pipeline = ts.DataPipeline([source], steps, timezone=WARSAW)

    result = pipeline.run("2024-10-27", "2024-10-28", history="auto")

    assert result["x_h23"].tolist() == [192, 216]
    assert result["x_h23_d-1"].tolist() == [167, 192]


def test_a_day_without_that_row_is_reported():
    frame = series(np.arange(72), tz=WARSAW).drop(pd.Timestamp("2024-01-02", tz=WARSAW))

    with pytest.warns(UserWarning, match="1 day with no row at 00:00, first 2024-01-02"):
        assert ts.DailyRowTransformer().transform(frame)["x"].tolist() == [0, 48]


def test_a_row_that_is_left_out_says_why():
    frame = series(np.arange(30), tz=WARSAW)

    fate = traced(ts.DailyRowTransformer(), frame).follow("given", frame.index[5])

    assert "only each day's row at 00:00 is kept" in str(fate)


@pytest.mark.parametrize("at", ["24:00", "noon", "12"])
def test_at_must_be_a_time_of_day(at):
    with pytest.raises(ValueError, match="like '00:00'"):
        ts.DailyRowTransformer(at)
