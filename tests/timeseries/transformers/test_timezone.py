from math import nan

import numpy as np
import pandas as pd
import pytest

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
from workbench.timeseries.scope import RunScope
from workbench.timeseries.time.dates import resolve_range
from workbench.timeseries.transformers.dst_normalize import DSTNormalizeTransformer
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer
from workbench.timeseries.transformers.timezone import TimezoneTransformer

DAILY = "load_forecast_daily_min"


def convert(frame, zone=WARSAW, **settings):
    return TimezoneTransformer(zone, **settings).transform(frame)


def running(zone):
    return RunScope(zone, *resolve_range("2024", "2024", zone)).active()


def test_a_conversion_copies_nothing_and_leaves_the_input_alone():
    frame = series([1.0, 2.0], "2024-01-01 23:00", **{DAILY: [5, nan]})

    result = convert(frame)

    assert list(result.index.strftime("%H:%M%z")) == ["00:00+0100", "01:00+0100"]
    assert all(shares_memory(result[name], frame[name]) for name in frame)
    result.iloc[0] = 99
    assert frame.iloc[0].tolist() == [1, 5]
    assert str(frame.index.tz) == "UTC"


def test_a_naive_index_is_read_as_utc():
    assert convert(series([1], tz=None)).index[0] == pd.Timestamp("2024-01-01 01:00", tz=WARSAW)


def test_an_unset_zone_follows_each_running_pipeline():
    step = TimezoneTransformer()

    for zone in (WARSAW, "Europe/Lisbon"):
        with running(zone):
            assert str(step.transform(series([1])).index.tz) == step.market_timezone == zone
    assert step.target_tz is None


def test_a_daily_value_moves_to_its_local_midnight_under_any_prefix():
    late = [nan, nan, 7]
    frame = series([1, 2, 3], "2024-01-01 22:00", **{f"pl_{DAILY}": late, f"no{DAILY}": late})

    result = convert(frame)

    same(result[f"pl_{DAILY}"], [nan, 7, nan])
    same(result[f"no{DAILY}"], late)


@pytest.mark.parametrize(("anchor", "day"), [(None, 1), ("UTC", 2), ("UTC+02:00", 2), ("-0530", 1)])
def test_the_anchor_decides_a_daily_values_date(anchor, day):
    result = convert(
        series([7], "2024-01-02"), "America/New_York", daily_columns="x", daily_anchor=anchor
    )

    assert result.x.dropna().to_dict() == {pd.Timestamp(2024, 1, day, tz="America/New_York"): 7}


def test_a_midnight_row_added_inside_the_data_is_reported():
    frame = series([1, 2, 3], "2024-01-01 22:00", **{DAILY: [nan, nan, 7]}).iloc[[0, 2]]

    with pytest.warns(UserWarning, match="1 midnight row.*2024-01-02 00:00"):
        result = convert(frame)

    same(result, [[1, nan], [nan, 7], [3, nan]])


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
def test_daily_values_resampled_first_give_the_same_frame_as_converted_first(start):
    frame = series([1.0, 2.0, 3.0, 4.0, 5.0], start, "D", WARSAW).tz_convert("UTC")
    frame = frame.rename(columns={"x": DAILY})
    resample = ResampleTransformer().transform

    assert_equal(convert(resample(frame)), resample(convert(frame)))


def test_a_spread_day_cut_to_one_row_by_the_start_adds_no_row():
    frame = series([1, 2, 2, 2], "2024-01-01 22:00")

    same(convert(frame, daily_columns="x").x, [1, 2, 2, 2])


@pytest.mark.parametrize("second_day", [[], [2] * 24])
def test_values_spread_over_the_anchors_days_move_to_the_local_days(second_day):
    frame = series([1] * 24 + second_day)

    result = convert(frame, daily_columns="x", daily_anchor="UTC")

    same(result.x, [1] * 23 + second_day + [nan])


def test_converting_normalised_wall_times_is_refused():
    normalised = DSTNormalizeTransformer().transform(series([1, 2], tz=WARSAW))

    with pytest.raises(ValueError, match="would shift every row"):
        convert(normalised)
    with running(WARSAW), pytest.raises(ValueError, match="would shift every row"):
        convert(normalised[["x"]])


def test_the_default_daily_columns_are_filled_in():
    assert TimezoneTransformer(daily_columns=None) == TimezoneTransformer()
    assert DAILY in TimezoneTransformer().daily_columns


REFUSALS = [
    (series([1]), {}, "has no time zone"),
    (series([1]), {"target_tz": "Warsaw"}, "'Europe/Warsaw'"),
    (series([1]), {"target_tz": WARSAW, "daily_anchor": "UTC+25:00"}, "daily_anchor"),
    (series([1]).reset_index(), {"target_tz": WARSAW}, "needs a DatetimeIndex"),
    (series([1, 2]), {"target_tz": WARSAW, "daily_columns": ["x"]}, "on 2024-01-01: 1 and 2"),
]


@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_bad_input_is_refused_with_its_cause(frame, settings, cause):
    with pytest.raises(ValueError, match=cause):
        TimezoneTransformer(**settings).transform(frame)


@needs_peer
@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_the_peer_refuses_the_same_input(frame, settings, cause):
    assert isinstance(peer_error(TimezoneTransformer, frame, settings), ValueError)


@needs_peer
@pytest.mark.filterwarnings("ignore:TimezoneTransformer added")
@pytest.mark.parametrize("seed", range(24))
def test_generated_markets_convert_as_in_the_peer(seed):
    frame = market(seed, "1h")
    zone, frame = str(frame.index.tz), frame.tz_convert([None, "UTC", "UTC"][seed % 3])
    frame[f"pl_{DAILY}"] = frame.load.where(frame.index.hour == 9)
    frame["remark"] = frame.note.where(frame.index.hour == 20)
    frame = frame[np.random.default_rng(seed).random(len(frame)) > 0.1]
    anchor = [None, "UTC", "UTC+02:00", "Asia/Tokyo", None][seed % 5]

    assert_equal(
        *both(
            TimezoneTransformer,
            frame,
            target_tz=zone,
            daily_columns=[DAILY, "remark"],
            daily_anchor=anchor,
        )
    )
