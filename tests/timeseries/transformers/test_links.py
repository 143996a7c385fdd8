import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.transformers.linked import ZONE, rows_read, traced
from workbench.engine.explain import explain_at

SPRING, AUTUMN = "2024-03-31", "2024-10-27"


def counting(start="2024-03-11", periods=72, freq="1h", empty=(), absent=(), name="x"):
    """Each value is its row's number."""
    index = pd.date_range(start, periods=periods, freq=freq, tz=ZONE)
    frame = pd.DataFrame({name: np.arange(periods, dtype=float)}, index)
    frame.iloc[list(empty)] = np.nan
    return frame.drop(index[list(absent)])


def formula(text):
    return ts.LambdaTransformer(columns={"y": text})


QUARTERS = counting(freq="15min", empty=[21])
HOURS, GAPPY = counting(), counting(empty=[0, 32, 33, 71])
DAILY = counting(name="low", empty=set(range(72)) - {1, 25, 49})
RESAMPLE, NORMALISE = ts.ResampleTransformer("1h"), ts.DSTNormalizeTransformer()
BY_DAY, STATS = ts.ImputeTransformer("x", "previous_day"), ts.DailyStatsTransformer("x")
MOVE = ts.TimezoneTransformer(daily_columns="low")
LAG, PROFILE = ts.LagTransformer("x", 1, "1D"), ts.DailyProfileTransformer("x")

# fmt: off
CASES = [
    (RESAMPLE, QUARTERS, "x", 1, [4, 5, 6, 7], "mean of 4 quarter-hours"),
    (RESAMPLE, QUARTERS[::-1], "x", 0, [71, 70, 69, 68], "mean of 4 quarter-hours"),
    (RESAMPLE, QUARTERS, "x", 5, [21],
     "empty: values cover only 45 minutes of the 1 hour from 11 Mar 2024 05:00"),
    (ts.ResampleTransformer("1h", "last"), QUARTERS, "x", 1, [7], "last of 4 quarter-hours"),
    (ts.ResampleTransformer("1D"), counting(SPRING), "x", 0, range(23), "mean of 23 hours"),
    (ts.ResampleTransformer("15min"), HOURS, "x", 9, [2],
     "repeats the 2 at 11 Mar 2024 02:00, whose period covers this one"),
    (ts.ResampleTransformer("15min", fill="none"), HOURS, "x", 9, [],
     "empty: with fill='none', the value at 11 Mar 2024 02:00 is not repeated"),
    (ts.TimezoneTransformer(), HOURS.tz_convert("UTC"), "x", 8, [8], "was 11 Mar 2024 07:00 UTC"),
    (MOVE, DAILY, "low", 24, [25], "the day's value, moved here from 12 Mar 2024 01:00"),
    (MOVE, DAILY, "low", 25, [], "empty: the daily value that was here moved to its own day"),
    (MOVE, DAILY[1:].assign(x=1), "x", 0, [],
     "empty: the row at 11 Mar 2024 00:00 was added for a daily value"),
    (MOVE, DAILY[1:].assign(x=1), "x", 3, [2], "unchanged"),
    (BY_DAY, GAPPY, "x", 32, [8], "empty, so taken from 11 Mar 2024 08:00"),
    (BY_DAY, GAPPY, "x_imputed", 32, [32], "1, since x was empty and was filled"),
    (BY_DAY, GAPPY, "x", 0, [0], "empty: no earlier value to fill it from"),
    (BY_DAY, GAPPY, "x", 71, [71],
     "empty: nothing is filled after the last value, at 13 Mar 2024 22:00"),
    (ts.ImputeTransformer("x", limit=1), GAPPY, "x", 33, [33],
     "empty: over the limit of 1 row past the value at 12 Mar 2024 07:00"),
    (ts.ImputeTransformer("x"), counting(periods=600, empty=range(2, 590)), "x", 580, [1],
     "empty, so taken from 11 Mar 2024 01:00"),
    (NORMALISE, counting(SPRING), "x", 2, [1, 2], "the clock skipped 31 Mar 2024 02:00, so the "
     "mean of 1 at 31 Mar 2024 01:00 and 2 at 31 Mar 2024 03:00"),
    (NORMALISE, counting(AUTUMN), "x", 2, [2, 3], "the clock repeated 27 Oct 2024 02:00, so the "
     "mean of 2 at 27 Oct 2024 02:00 CEST and 3 at 27 Oct 2024 02:00 CET"),
    (NORMALISE, counting(AUTUMN), "x", 3, [4], "unchanged"),
    (NORMALISE, counting(SPRING, empty=[2]), "x", 2, [2],
     "empty: the clock skipped 31 Mar 2024 02:00, and 31 Mar 2024 03:00 is empty"),
    (NORMALISE, counting(SPRING).assign(hour=lambda df: df.index.hour), "hour", 2, [],
     "the clock skipped 31 Mar 2024 02:00, so the calendar's own value for that time"),
    (LAG, counting(SPRING), "x_d-1", 31, [7], "taken from x at 31 Mar 2024 08:00"),
    (LAG, counting(SPRING), "x_d-1", 25, [], "empty: no row at 31 Mar 2024 02:00"),
    (LAG, counting("2024-01-01"), "x_d-1", 8, [], "empty: no row at 31 Dec 2023 08:00"),
    (LAG, GAPPY, "x_d-1", 56, [32], "empty: x at 12 Mar 2024 08:00 is empty"),
    (PROFILE, HOURS, "x_h08", 47, [32], "taken from x at 12 Mar 2024 08:00"),
    (PROFILE, counting(absent=[8]), "x_h08", 0, [], "empty: no row at 11 Mar 2024 08:00"),
    (STATS, counting(AUTUMN), "x_day_max", 3, range(25), "max of 25 hours of x on 27 Oct 2024"),
    (STATS, counting(empty=[32, 33]), "x_day_mean", 24, [32, 33],
     "empty: x is empty in 2 slots of the day, first 12 Mar 2024 08:00"),
    (STATS, counting(absent=[8]), "x_day_min", 0, [],
     "empty: 11 Mar 2024 has rows for only 23 hours"),
    (formula("x * 2"), HOURS, "y", 3, [3], "x * 2, with x = 3"),
    (ts.LambdaTransformer(columns={"x": "x * 2"}), HOURS, "x", 0, [0], "x * 2, with x = 0"),
    (formula("x * 2"), HOURS, "x", 3, [3], "unchanged"),
    (formula("x.shift(2)"), HOURS, "y", 3, [1], "x.shift(2), with x = 1 at 11 Mar 2024 01:00"),
    (formula("x + 1"), GAPPY, "y", 0, [0],
     "empty: x is empty at 11 Mar 2024 00:00, and x + 1 reads it"),
    (ts.LambdaTransformer(columns={"x": "x.diff()", "y": "x.shift(1)"}), HOURS, "y", 5, [3, 4],
     "x.shift(1), with x = 1 at 11 Mar 2024 04:00"),
]
# fmt: on


@pytest.mark.parametrize(("step", "before", "column", "row", "rows", "sentence"), CASES)
def test_a_cell_is_explained_by_its_rows_and_a_sentence(step, before, column, row, rows, sentence):
    trace = traced(step, before)
    hop = explain_at(trace, None, trace.result.columns.get_loc(column), row).hops[0]

    assert hop.sentence == sentence
    assert rows_read(trace, column, row) == set(rows)
    assert hop.exact
    assert hop.passed_on == (sentence == "unchanged")


def pipeline_trace(frames, *steps):
    sources = [ts.FrameSource(frame) for frame in frames]
    pipeline = ts.DataPipeline(sources, steps, timezone=ZONE)
    return wb.trace(pipeline, start="2024-03-11", end="2024-03-13")


def test_the_gap_that_chose_a_cell_is_a_condition():
    trace = pipeline_trace([counting(empty=[32, 33])], ts.ImputeTransformer("x"))
    explanation = trace.explain("x", HOURS.index[33])

    assert [origin.row for origin in explanation.origins] == [HOURS.index[31]]
    assert [origin.row for origin in explanation.conditions] == list(HOURS.index[32:35])


def test_neighbours_that_only_showed_the_period_are_conditions():
    trace = pipeline_trace([HOURS], formula("x"), ts.ResampleTransformer("15min"))
    explanation = trace.explain("y", "2024-03-12 08:15")

    assert [origin.value for origin in explanation.origins] == [32]
    assert {31, 33} < {origin.value for origin in explanation.conditions}


def test_a_where_keeps_its_condition_and_its_unused_side_out_of_the_origins():
    trace = pipeline_trace([HOURS.assign(a=1, b=2)], formula("a.where(x < 5, b)"))
    explanation = trace.explain("y", HOURS.index[9])

    assert [origin.column for origin in explanation.origins] == ["b"]
    assert [origin.column for origin in explanation.conditions] == ["x"]


def test_a_joined_cell_is_found_in_its_own_source():
    trace = pipeline_trace([counting(name="a"), counting(absent=[1])])

    assert [(o.step, o.value) for o in trace.explain("x", HOURS.index[5]).origins] == [
        ("FrameSource#2", 5)
    ]
    assert trace.explain("x", HOURS.index[1]).hops[0].sentence == (
        "empty: the source of x has no row at 11 Mar 2024 00:00 UTC"
    )


def test_both_passes_of_a_repeated_hour_go_on_and_the_first_is_compared():
    trace = traced(NORMALISE, counting(AUTUMN))
    second_pass = trace["given"].frame.index[3]

    assert trace.follow("given", second_pass).rows == [pd.Timestamp(f"{AUTUMN} 02:00")]
    assert trace["step"].diff.changed == {"x": 1}
