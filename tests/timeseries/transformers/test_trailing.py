import numpy as np
import pandas as pd
import pytest
from numpy import nan

import workbench.timeseries as ts
from tests.timeseries.transformers.generated import WARSAW, market, same, series
from tests.timeseries.transformers.linked import traced

STATS = ["mean", "median", "min", "max", "sum", "std"]


@pytest.mark.parametrize("seed", range(4))
def test_rolling_agrees_with_each_window_worked_out_alone(seed):
    frame, own = market(seed, "30min", days=1)[["price"]], seed > 1
    step = ts.RollingTransformer("price", "5h", STATS, min_coverage=0.7, include_current=own)

    result = step.transform(frame)

    for time, row in result.iterrows():
        age = (time - frame.index) / pd.Timedelta("30min") + own
        window = frame["price"][(age >= 1) & (age <= 10)].dropna()
        same(row.iloc[1:], window.agg(STATS) if len(window) >= 7 else [nan] * 6)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_a_window_of_days_follows_the_clock(day, hours, own):
    frame = series(np.ones(24 * 4 * 4), pd.Timestamp(day) - pd.Timedelta("2D"), "15min", WARSAW)
    days, elapsed = (
        ts.RollingTransformer("x", window, "sum", include_current=own).transform(frame).iloc[:, 1]
        for window in ("1D", "24h")
    )

    assert (days.name, elapsed.name) == ("x_sum_1d", "x_sum_24h")
    assert (days[f"{day} 12:00"], elapsed[f"{day} 12:00"]) == (4 * hours, 96)
    assert days.iloc[96:].notna().all()


def test_one_absent_hour_empties_the_window_of_a_25_hour_day():
    frame = series(np.ones(49), "2024-10-27", tz=WARSAW)

    result = ts.RollingTransformer("x", "1D").transform(frame.drop(frame.index[9]))

    assert result["x_mean_1d"].first_valid_index() == pd.Timestamp("2024-10-28 09:00", tz=WARSAW)


@pytest.mark.parametrize("window", ["2D", "48h"])
@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
def test_daily_rows_count_as_whole_days(start, window):
    frame = series([1, 2, 4, 8, 16, 32], start, "D", WARSAW)

    result = ts.RollingTransformer("x", window, "sum").transform(frame)

    same(result.iloc[:, 1], [nan, nan, 3, 6, 12, 24])


def test_a_spike_leaves_no_trace_once_it_is_out_of_the_window():
    result = ts.RollingTransformer("x", "2h", ["sum", "std"]).transform(series([1e30, 1, 2, 4, 8]))

    same(result.iloc[-1], [8, 6, 2**0.5])


def test_a_rolling_cell_is_explained():
    frame = series([1, 2, 3, nan, 5], tz=WARSAW)
    trace = traced(ts.RollingTransformer("x", "2h"), frame)

    said = [trace.explain("x_mean_2h", frame.index[n]).hops[0].sentence for n in (1, 2, 4)]

    short = "empty: x has values for only 1 of the window's 2 hours"
    assert said == [short, "mean of 2 hours of x, from 1 Jan 2024 00:00 to 1 Jan 2024 01:00", short]


def test_rolling_refuses_text_and_mixed_steps_and_warns_of_an_empty_result():
    hours = series(np.ones(9))
    with pytest.raises(ValueError, match="needs numbers, but 'x' holds str"):
        ts.RollingTransformer("x").transform(hours.astype(str))
    with pytest.raises(ValueError, match=r"most are 1h apart.*ResampleTransformer"):
        ts.RollingTransformer("x").transform(
            pd.concat([hours, series([1, 1], "2024-01-01 09:00", "15min")])
        )
    with pytest.warns(UserWarning, match="no 24h window has enough values of 'x'"):
        ts.RollingTransformer("x").transform(hours)


@pytest.mark.parametrize(("friday", "hours"), [("2024-03-29", 71), ("2024-10-25", 73)])
def test_a_quote_is_carried_to_the_same_clock_time_past_its_limit(friday, hours):
    frame = series([30.0] + [nan] * 99, friday, tz=WARSAW)

    days, elapsed = (
        ts.CarryForwardTransformer("x", n).transform(frame)["x"] for n in ("3D", "72h")
    )

    same(days, [30] * (hours + 1) + [nan] * (99 - hours))
    assert elapsed.count() == 73
    assert frame["x"].count() == 1


def test_carrying_keeps_types_and_explains_each_cell():
    frame = series([nan, 1, nan, nan, 4], tz=WARSAW, note=[None, "a", None, None, None], n=range(5))
    trace = traced(ts.CarryForwardTransformer("*", "1h"), frame)

    assert trace.result.dtypes.equals(frame.dtypes)
    assert trace.result["note"].fillna("").tolist() == ["", "a", "a", "", ""]
    assert [trace.explain("x", frame.index[n]).hops[0].sentence for n in (0, 2, 3)] == [
        "empty: no earlier value to carry",
        "empty, so carried from 1 Jan 2024 01:00",
        "empty: over the limit of 1h past the value at 1 Jan 2024 01:00",
    ]


@pytest.mark.parametrize("change", ["2024-03-31", "2024-10-27"])
def test_with_history_single_days_equal_one_long_run(change):
    first, rng = pd.Timestamp(change) - pd.Timedelta("20D"), np.random.default_rng(0)
    prices = series(rng.random(24 * 30), first, tz=WARSAW)
    gas = series(rng.random(15), first, "B", WARSAW).add_prefix("gas_")
    steps = [
        ts.TimezoneTransformer(daily_columns=[]),
        ts.CarryForwardTransformer("gas_x", "3D"),
        ts.RollingTransformer("*", "7D", STATS),
    ]
    pipeline = ts.DataPipeline(list(map(ts.FrameSource, (prices, gas))), steps, timezone=WARSAW)
    days = pd.date_range(end=pd.Timestamp(change) + pd.Timedelta("2D"), periods=4).strftime("%F")

    result = pd.concat([pipeline.run(day, day, history="auto") for day in days])

    expected = pipeline.run(first.date(), days[-1])[days[0] :]
    pd.testing.assert_frame_equal(result, expected, check_freq=False, check_exact=True)
    assert result.loc[change].notna().all(axis=None)
    assert result.loc[days[-1], "gas_x"].isna().all()


def test_a_window_has_the_same_bits_wherever_a_long_run_starts():
    rng = np.random.default_rng(0)
    index = pd.date_range("2023-09-01", periods=40_000, freq="15min", tz=WARSAW)
    frame = pd.DataFrame({"x": rng.normal(1e6, 1, len(index))}, index)
    frame = frame.mask(rng.random(frame.shape) < 0.01)[rng.random(len(index)) > 0.005]
    step = ts.RollingTransformer("x", "1D", ["sum", "mean", "std"], min_coverage=0.5)

    whole = step.transform(frame)

    for first, last in (5_300, 5_700), (16_000, 16_600), (777, 40_000):
        part = step.transform(frame[first:last])[101:]
        pd.testing.assert_frame_equal(part, whole.loc[part.index], check_exact=True)
    elapsed = ts.RollingTransformer("x", "24h", "std", min_coverage=0.5).transform(frame)
    expected = (frame["x"] - 1e6).rolling("24h", closed="left").std()
    np.testing.assert_allclose(elapsed["x_std_24h"][96:], expected[96:], rtol=1e-8)
