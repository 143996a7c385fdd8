from decimal import Decimal
from math import nan
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.peer import needs_peer
from tests.timeseries.transformers.generated import (
    WARSAW,
    assert_equal,
    both,
    market,
    peer_error,
    same,
    series,
    shares_memory,
)
from workbench.timeseries import DataPipeline, FrameSource
from workbench.timeseries.scope import RunScope
from workbench.timeseries.time.dates import resolve_range
from workbench.timeseries.transformers.resample.binning import Binning
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer

AGGREGATES = ["mean", "sum", "first", "last", "min", "max", "median"]


def resample(frame, *settings, **named):
    return ResampleTransformer(*settings, **named).transform(frame)


def running(start, end, zone=None, **periods):
    return RunScope(zone, *resolve_range(start, end, zone), periods).active()


def ones(start, end, tz=WARSAW):
    return pd.DataFrame({"x": 1.0}, pd.date_range(start, end, freq="h", tz=tz, inclusive="left"))


def labelled(frame, pattern="%Y-%m-%d"):
    return dict(zip(frame.index.strftime(pattern), frame["x"], strict=True))


def test_an_outage_sums_to_missing_and_not_to_zero():
    same(resample(series([1, 1, 1, 1, nan, nan, nan, nan], freq="15min"), "1h", "sum").x, [4, nan])


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 3, 4, 5, nan, nan, 8, 9, 10, 11, 12],
        [1, 2, 3, 4, 5, 6, nan, nan, nan, 10],
        [1, nan, nan, nan, 5, 6, 7, 8, 9, 10],
        [1, 2, 3, 4, 5, 6, nan, nan, nan, 10, nan, 12],
        [1, 2, 3, nan, 5, 6, 7, nan, 9],
        [1, nan, 3],
        [1, *[nan] * 22, 2],
        [1, 2, 3, 4, 5, *[nan] * 47, 6],
    ],
)
def test_one_long_spacing_is_an_outage_and_not_a_coarser_resolution(values):
    same(resample(series(values)).x, values)


def test_a_repeated_spacing_is_a_coarser_resolution():
    same(resample(series([1, nan, 3, nan, 5, nan])).x, [1, 1, 3, 3, 5, 5])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [4, 4, 4, 4, 8, 8, 8, 8]),
        ({"agg": "sum"}, [1, 1, 1, 1, 2, 2, 2, 2]),
        ({"fill": None}, [4, nan, nan, nan, 8, nan, nan, nan]),
        ({"fill": {"default": "none"}, "agg": {"x": "sum"}}, [1, nan, nan, nan, 2, nan, nan, nan]),
    ],
)
def test_hours_spread_over_quarter_hours(settings, expected):
    same(resample(series([4, 8]), "15min", **settings).x, expected)


def test_a_change_of_resolution_is_weighted_by_time():
    hours = series([0, 0, 0, 0, 10])
    quarters = series([20, 30, 40, 50, 0, 0, 0, 0], "2024-01-01 05:00", "15min")
    frame = pd.concat([hours, quarters])

    assert [resample(frame, "2h", agg).x.iloc[2] for agg in AGGREGATES] == [
        *(22.5, 150, 10, 50, 10, 50, 15)
    ]


def test_values_that_straddle_two_bins_are_weighted_by_time():
    frame = series([1, 2, 3], "2024-01-01 00:30")

    same(resample(frame).x, [nan, 1.5, 2.5, nan])
    same(resample(frame, agg="sum").x, [nan, 1.5, 2.5, nan])


@pytest.mark.parametrize("shown_in", [WARSAW, "UTC"])
@pytest.mark.parametrize("zone", [WARSAW, "Europe/London", "America/New_York"])
@pytest.mark.parametrize(
    ("rule", "start"), [("D", "2023-10-24"), ("MS", "2023-01-01"), ("QS", "2023-01-01")]
)
def test_calendar_periods_leave_no_holes_on_any_clock(rule, start, zone, shown_in):
    frame = series(np.arange(15.0), start, rule, zone).tz_convert(shown_in)

    result = resample(frame, "1h")

    same(result.x, frame.x.reindex(result.index, method="ffill"))


def test_months_and_years_last_as_long_as_the_calendar_says():
    months = resample(series([31, 58, 93], freq="MS", tz=WARSAW), "1D")
    years = resample(series([1, 2], "2023", "YS"), "1D")

    same(months.x, [31] * 31 + [58] * 29 + [93] * 31)
    same(years.x, [1] * 365 + [2] * 366)


def test_a_missing_month_stays_empty():
    frame = series([1, 2, 3, nan, 5, 6, 7], freq="MS")

    same(resample(frame, "MS").x, frame.x)


def test_a_declared_period_lets_a_lone_value_last_to_the_end_of_the_run():
    frame = series([7, *[nan] * 47], other=[7, *[nan] * 47])

    with running("2024-01-01", "2024-01-02", x="YS"):
        result = resample(frame)

    same(result.x, [7] * 48)
    same(result.other, frame.other)


def test_a_declared_period_already_running_at_the_start_ends_with_its_year():
    frame = series([7, *[nan] * 47], "2023-12-31", tz=WARSAW).tz_convert("UTC")

    with running("2023-12-31", "2024-01-01", WARSAW, x="YS"):
        same(resample(frame).x, [7] * 24 + [nan] * 24)


def test_a_declared_day_is_the_pipelines_day_even_before_the_zone_is_converted():
    frame = series([7, *[nan] * 48], "2024-10-27", tz=WARSAW).tz_convert("UTC")

    with running("2024-10-26", "2024-10-28", WARSAW, x="1D"):
        same(resample(frame).x, [7] * 25 + [nan] * 24)


def test_a_bad_declared_period_names_its_column():
    with running("2024", "2024", x="often"), pytest.raises(ValueError, match="source of 'x'"):
        resample(series([1, 2]))


@pytest.mark.parametrize("tz", [WARSAW, None])
def test_no_rows_are_added_past_the_end_of_the_run(tz):
    with running("2024-01-01", "2024-03-10", WARSAW):
        result = resample(series([1, 2, 3], freq="MS", tz=tz))

    assert str(result.index[-1]).startswith("2024-03-10 23:00")


def test_a_month_that_ends_after_the_run_gets_no_row():
    with running("2024-01-01", "2024-02-10", WARSAW):
        result = resample(ones("2024-01-01", "2024-02-11"), "ME", "sum")

    assert labelled(result) == {"2024-01-31": 744}
    with running("2024-01-01", "2024-01-10", WARSAW):
        assert resample(ones("2024-01-01", "2024-01-11").assign(note="a"), "ME").shape == (0, 2)


@pytest.mark.parametrize(
    ("freq", "start", "end", "hours"),
    [
        ("1D", "2024-03-30", "2024-04-02", {"2024-03-30": 24, "2024-03-31": 23, "2024-04-01": 24}),
        ("24h", "2024-10-27", "2024-10-29", {"2024-10-27": 25, "2024-10-28": 24}),
        ("2D", "2024-10-26", "2024-10-30", {"2024-10-26": 49, "2024-10-28": 48}),
        ("W", "2024-03-25", "2024-04-08", {"2024-03-31": 167, "2024-04-07": 168}),
        ("W-FRI", "2024-03-23", "2024-04-06", {"2024-03-29": 168, "2024-04-05": 167}),
        ("MS", "2024-02-01", "2024-04-01", {"2024-02-01": 696, "2024-03-01": 743}),
        ("ME", "2024-02-01", "2024-04-01", {"2024-02-29": 696, "2024-03-31": 743}),
        ("2ME", "2024-02-01", "2024-04-01", {"2024-03-31": 1439}),
        ("QS", "2024-07-01", "2025-01-01", {"2024-07-01": 2208, "2024-10-01": 2209}),
        ("QE", "2024-07-01", "2025-01-01", {"2024-09-30": 2208, "2024-12-31": 2209}),
        ("YS", "2023-01-01", "2025-01-01", {"2023-01-01": 8760, "2024-01-01": 8784}),
        ("YE", "2023-01-01", "2025-01-01", {"2023-12-31": 8760, "2024-12-31": 8784}),
    ],
)
def test_a_bin_holds_the_period_that_its_label_names(freq, start, end, hours):
    assert labelled(resample(ones(start, end), freq, "sum")) == hours


def test_a_months_last_day_holds_that_month_and_not_the_next():
    frame = ones("2024-01-01", "2024-03-01").assign(x=lambda rows: rows.index.month)

    assert labelled(resample(frame, "ME")) == {"2024-01-31": 1, "2024-02-29": 2}


@pytest.mark.parametrize(
    ("day", "zone", "hours"),
    [
        ("2024-10-27", WARSAW, {"00": 2, "02": 3, "04": 2}),
        ("2024-03-31", WARSAW, {"00": 3, "04": 2}),
        ("2024-03-31", "Europe/London", {"00": 1, "02": 2, "04": 2}),
    ],
)
def test_bins_of_several_hours_stay_on_the_wall_clock(day, zone, hours):
    assert labelled(resample(ones(day, f"{day} 06:00", zone), "2h", "sum"), "%H") == hours


def test_a_day_without_a_midnight_starts_at_the_jump():
    result = resample(ones("2024-03-09", "2024-03-12", "America/Havana"), "1D", "sum")

    assert labelled(result, "%d %H") == {"09 00": 24, "10 01": 23, "11 00": 24}


@given(
    st.lists(st.integers(-99, 99), min_size=2, max_size=30),
    st.sampled_from(["5min", "15min", "20min"]),
    st.sampled_from(["2024-03-31", "2024-10-27"]),
    st.sampled_from(["mean", "sum"]),
)
def test_a_finer_grid_and_back_gives_the_same_values(values, fine, day, agg):
    frame = series(values, day, tz=WARSAW)

    result = resample(resample(frame, fine, agg), "1h", agg)

    assert result.x.tolist() == pytest.approx(values)


def test_the_mean_of_a_days_flags_is_exact():
    assert resample(ones("2024-03-30", "2024-04-01"), "1D").x.tolist() == [1, 1]


def test_booleans_left_as_objects_by_a_join_are_averaged():
    frame = series(np.array([True, False, True, True, nan, nan], object))

    same(resample(frame, "2h").x, [0.5, 1, nan])


def test_columns_already_on_the_grid_are_shared_but_safe_to_edit():
    frame = series([1.0, 2.0, nan, 4.0, 5.0, 6.0], coarse=[1, nan, 2, nan, 3, nan])

    result = resample(frame)

    assert shares_memory(result.x, frame.x)
    result.iloc[0] = 99
    assert frame.iloc[0].tolist() == [1, 1]


def test_unsorted_rows_are_sorted_and_no_rows_give_no_rows():
    same(resample(series([1, 2, 3, 4])[::-1], "2h").x, [1.5, 3.5])
    assert resample(series([1])[:0]).shape == (0, 1)


def test_an_absurd_number_of_rows_is_refused():
    with pytest.raises(ValueError, match=r"would make .* rows, and the limit is 20,000,000"):
        resample(series([1, 2, 3], freq="YS"), "1ms")


JITTERY = series([1, 2, 3, 4]).rename(lambda at: at + pd.Timedelta(seconds=int(at.hour == 2)))
REFUSALS = [
    (series([1, 2]), {"freq": "soon"}, "not a duration"),
    (series([1, 2]), {"freq": "3"}, "has no unit"),
    (series([1, 2]), {"freq": "-1h"}, "longer than zero"),
    (series([1, 2]), {"freq": "M"}, "Write 'MS'"),
    (series([1, 2]), {"freq": "W-SOON"}, "not a calendar rule"),
    (series([1, 2]), {"agg": "mode"}, "`agg`"),
    (series([1, 2]), {"fill": {"x": "bfill"}}, "`fill`"),
    (series([1, 2]), {"agg": {"xx": "sum"}}, "Did you mean 'x'"),
    (series(["a", "b"]), {"agg": {"x": "mean"}}, "not numbers"),
    (series([1, 2]).iloc[[0, 1, 0]], {}, "duplicate timestamp"),
    (series([1, 2]).reset_index(), {}, "needs a DatetimeIndex"),
    (JITTERY, {}, r"too irregular.*02:00:01.*round\('1h'\)"),
]


@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_bad_input_is_refused_with_its_cause(frame, settings, cause):
    with pytest.raises(ValueError, match=cause):
        resample(frame, **settings)


@needs_peer
@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_the_peer_refuses_the_same_input(frame, settings, cause):
    assert isinstance(peer_error(ResampleTransformer, frame, settings), ValueError)


def mixed_market(seed):
    """Quarter-hours, with an hourly column, a daily one and one that changes resolution."""
    frame = market(seed, "15min", days=4, margin=24)
    index, values = frame.index, np.random.default_rng(seed).normal(size=len(frame))
    on_hour = index.minute == 0
    frame = frame.assign(
        hourly=np.where(on_hour, values, nan),
        refined=np.where(on_hour | (index > index[len(index) // 2]), values, nan),
    )
    days = pd.date_range(index[0], index[-1], freq="D", name="time", unit=index.unit)
    return frame.join(pd.Series(values[: len(days)], days, name="daily"), how="outer").astype(
        {"peak": float} if len(days.difference(index)) else {}
    )


@pytest.mark.filterwarnings("ignore:.*do not cover them fully")
@needs_peer
@pytest.mark.parametrize("seed", range(56))
def test_mixed_resolutions_resample_as_in_the_peer(seed):
    rng = np.random.default_rng(seed)
    settings = {
        "freq": str(rng.choice(["5min", "15min", "30min", "45min", "1h", "1D", "2D"])),
        "agg": AGGREGATES[seed % 7],
        "fill": [None, "ffill", {"hourly": "none"}][seed % 3],
    }

    assert_equal(*both(ResampleTransformer, mixed_market(seed), **settings))


@needs_peer
@pytest.mark.parametrize("tz", ["UTC", None])
@pytest.mark.parametrize("freq", ["15min", "3h", "5h", "1D", "MS", "B"])
def test_hours_without_a_clock_change_resample_as_in_the_peer(freq, tz):
    frame = market(1, "1h", days=40).tz_convert(tz).sample(frac=1, random_state=0)

    assert_equal(*both(ResampleTransformer, frame, freq=freq, agg={"load": "sum", "note": "max"}))


@given(
    st.lists(st.sampled_from([nan, nan, 1.5, -2.0, 7.25, 0.1, 3.0]), min_size=1, max_size=40),
    st.sampled_from(["5min", "15min", "20min", "1h", "3h"]),
    st.sampled_from(["mean", "sum", "min", "max"]),
    st.sampled_from(["ffill", "none"]),
)
def test_columns_that_share_a_plan_equal_those_planned_alone(values, freq, agg, fill):
    index = pd.date_range("2024-10-27 00:15", periods=2 * len(values), freq="15min", tz=WARSAW)
    frame = pd.DataFrame({"pairs": np.repeat(values, 2), "singles": values * 2}, index)

    with patch.object(Binning, "_each_lasts_a_row", return_value=False):
        expected = resample(frame, freq, agg, fill)

    pd.testing.assert_frame_equal(resample(frame, freq, agg, fill), expected, check_exact=True)


def test_readings_at_random_times_get_a_warning_whose_remedy_fills_the_bins():
    minutes = pd.date_range("2024-01-01", "2024-01-04", freq="min", tz=WARSAW)
    frame = pd.DataFrame({"level": 5.0}, minutes[np.random.default_rng(0).random(4321) < 0.2])

    def run(**options):
        steps = [ResampleTransformer("1h")]
        pipeline = DataPipeline([FrameSource(frame, **options)], steps, timezone=WARSAW)
        return pipeline.run("2024-01-01", "2024-01-03")["level"]

    with pytest.warns(UserWarning, match=r"most 1h bins.*periods=\{'level': '1h'\}"):
        assert run().count() < 10
    assert run(periods={"level": "1h"})[1:].tolist() == [5] * 71


def test_arrow_decimals_are_averaged_as_numbers():
    halves = pd.date_range("2024-01-01", periods=4, freq="30min", tz="UTC")
    prices = pd.array(list(map(Decimal, [10, 20, 30, 50])), pd.ArrowDtype(pa.decimal128(6, 2)))

    assert resample(pd.DataFrame({"price": prices}, halves), "1h")["price"].tolist() == [15, 40]
