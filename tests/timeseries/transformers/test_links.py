import numpy as np
import pandas as pd
import pytest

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


@pytest.mark.parametrize(
    "text",
    [
        "x.shift(-2) + x.diff(3)",
        "x.shift(2, '1h')",
        "x.shift(2, fill_value=0)",
        "x.pct_change(-1)",
        "x.rolling(3).mean().shift(1)",
        "x.rolling(4, 1, True).sum()",
        "x.rolling('3h', closed='left').mean()",
        "x.expanding().mean()",
        "x.ewm(span=3).mean()",
        "x.cumsum()",
        "x - x.mean()",
        "x.ffill(limit=1)",
        "x.bfill()",
        "x.interpolate()",
    ],
)
def test_an_expression_names_the_values_that_move_its_result(text):
    before, step = counting(periods=14, empty=[0, 9, 10], absent=[5]) + 1, formula(text)
    trace = traced(step, before)
    result = trace.result["y"]
    moves = {}
    for source in np.flatnonzero(before["x"].notna()):
        changed = before.copy()
        changed.iloc[source] += 100
        moves[source] = ~np.isclose(step.transform(changed)["y"], result, equal_nan=True)

    for row in np.flatnonzero(result.notna()):
        named = rows_read(trace, "y", row) & moves.keys()
        assert named == {source for source, moved in moves.items() if moved[row]}
