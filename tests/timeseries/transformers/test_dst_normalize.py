from math import nan

import numpy as np
import pandas as pd
import pytest

from tests.peer import needs_peer
from tests.timeseries.transformers.generated import (
    CLOCK_CHANGES,
    WARSAW,
    assert_equal,
    both,
    market,
    peer_error,
    same,
    series,
    shares_memory,
)
from tests.timeseries.transformers.linked import columns_read
from workbench.timeseries.sources.calendar import CalendarSource
from workbench.timeseries.time.dates import resolve_range
from workbench.timeseries.transformers.dst_normalize import DSTNormalizeTransformer
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer

SPRING, AUTUMN = "2024-03-31", "2024-10-27"


def normalise(frame, *settings):
    return DSTNormalizeTransformer(*settings).transform(frame)


def calendar(day, zone=WARSAW, days=1, **options):
    start, end = resolve_range(day, day, zone)
    source = CalendarSource("PT", zone, **options)
    return source.fetch(start - pd.Timedelta(days=days - 1), end).tz_convert(zone)


def test_the_skipped_hour_is_the_mean_of_its_neighbours():
    result = normalise(series([0, 10, 30], SPRING, tz=WARSAW, note=["a", "b", "c"]))

    assert list(result.index) == list(pd.date_range(SPRING, periods=4, freq="h"))
    assert result.index.name == "time"
    assert result.to_dict("list") == {
        "x": [0, 10, 20, 30],
        "note": ["a", "b", "b", "c"],
        "is_dst_adjusted": [0, 0, 1, 0],
    }


def test_the_repeated_hour_is_the_mean_of_its_passes():
    result = normalise(series([1, 2, 4, 5], f"{AUTUMN} 01:00", tz=WARSAW, note=list("abcd")))

    assert result.to_dict("list") == {
        "x": [1, 3, 5],
        "note": ["a", "b", "d"],
        "is_dst_adjusted": [0, 1, 0],
    }


def test_an_empty_or_absent_neighbour_leaves_the_skipped_hour_empty():
    frame = series([0, 1, 3, 4, 5], SPRING, tz=WARSAW)

    same(normalise(frame.replace(3, nan)).x, [0, 1, nan, nan, 4, 5])
    same(normalise(frame[frame.x != 1]).x, [0, nan, 3, 4, 5])


def test_a_skipped_last_hour_takes_nothing_from_the_next_day():
    same(normalise(series([1, 9], "2024-03-30 22:00", tz="America/Nuuk")).x, [1, 1, 9])


@pytest.mark.parametrize("day", [SPRING, AUTUMN])
@pytest.mark.parametrize("prefix", ["", "pl_", "is_"])
@pytest.mark.parametrize("hour", ["number", "onehot"])
@pytest.mark.parametrize(
    ("made_at", "freq", "agg"),
    [
        ("1h", "1h", "mean"),
        ("15min", "15min", "mean"),
        ("1h", "15min", "mean"),
        ("30min", "15min", "mean"),
        ("15min", "1h", "mean"),
        ("15min", "1h", "first"),
    ],
)
def test_calendar_slots_equal_those_of_an_ordinary_day(day, prefix, hour, made_at, freq, agg):
    def slots(day):
        frame = calendar(day, holidays=False, weekday=False, hour=hour, prefix=prefix, freq=made_at)
        result = normalise(ResampleTransformer(freq, agg).transform(frame), freq)
        return result.drop(columns="is_dst_adjusted")

    same(slots(day), slots("2024-06-02"))


def test_calendar_days_are_right_where_midnight_is_skipped():
    frame = calendar(SPRING, "Atlantic/Azores", days=2, holidays="name", weekday="onehot")

    slot = normalise(frame.assign(x=frame.is_sunday)).loc[f"{SPRING} 00:00"]

    assert slot[["is_saturday", "is_sunday", "x"]].tolist() == [0, 1, 0.5]
    assert slot["holiday_name"] == "Easter Sunday"


def test_other_columns_with_a_calendar_name_are_averaged_like_any():
    frame = series(
        [0, 0, 0], SPRING, tz=WARSAW, hour=[5, 10, 30], period=[7, 7, 9], is_1=[1, 1, 0], is_2=0
    )

    assert normalise(frame).iloc[2].tolist() == [0, 20, 8, 0.5, 0, 1]


def test_without_a_clock_change_numbers_are_shared_but_safe_to_edit():
    frame = series([1.0, 2.0], tz="Etc/GMT-1", units=[1, 2])

    result = normalise(frame)

    assert shares_memory(result.x, frame.x)
    assert result.dtypes.tolist() == [np.float64, np.float64, np.int64]
    result.iloc[0] = 99
    assert frame.iloc[0].tolist() == [1, 1]


def test_no_rows_give_no_rows():
    assert normalise(series([1], tz=WARSAW)[:0]).shape == (0, 2)


def test_the_flag_comes_from_the_index_alone():
    assert columns_read(DSTNormalizeTransformer(), HOURS) == {"x": ["x"], "is_dst_adjusted": []}


HOURS = series([1, 2, 3], tz=WARSAW)
REFUSALS = [
    (HOURS, {"freq": "7h"}, "does not divide a day"),
    (HOURS, {"tz": "Mars"}, "not an IANA time zone"),
    (HOURS, {"tz": "UTC"}, "UTC index"),
    (HOURS.tz_convert("Etc/UTC"), {}, "UTC index"),
    (HOURS.tz_localize(None), {"tz": WARSAW}, "with a time zone"),
    (HOURS.reset_index(), {}, "needs a DatetimeIndex"),
    (HOURS.assign(is_dst_adjusted=0), {}, "normalised already"),
    (HOURS.iloc[[0, 0, 1]], {}, "duplicate timestamp"),
    (HOURS[::-1], {}, "needs sorted timestamps"),
    (HOURS.shift(freq="30min"), {}, "00:30:00.* is off the 1h grid"),
    (HOURS, {"freq": "15min"}, "at least 1h apart"),
]


@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_bad_input_is_refused_with_its_cause(frame, settings, cause):
    with pytest.raises(ValueError, match=cause):
        DSTNormalizeTransformer(**settings).transform(frame)


@needs_peer
@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_the_peer_refuses_the_same_input(frame, settings, cause):
    assert isinstance(peer_error(DSTNormalizeTransformer, frame, settings), ValueError)


@needs_peer
@pytest.mark.parametrize("seed", range(42))
def test_generated_markets_are_normalised_as_in_the_peer(seed):
    changes = [
        *CLOCK_CHANGES,
        *[("America/Havana", day) for day in ("2024-03-10", "2024-11-03")],
        *[("Australia/Lord_Howe", day) for day in ("2024-04-07", "2024-10-06")],
        *[("America/Nuuk", day) for day in ("2024-03-30", "2024-10-26")],
    ]
    zone = changes[seed % len(changes)][0]
    freq = ["15min", "30min", "30min" if "Howe" in zone else "1h"][seed % 3]
    frame = market(seed, freq, days=2, changes=changes).tz_convert("UTC")
    frame = frame[np.random.default_rng(seed).random(len(frame)) > 0.2]

    ours, theirs = both(DSTNormalizeTransformer, frame, freq=freq, tz=zone)

    # On a spring day the peer drops the index's name.
    assert_equal(ours, theirs.rename_axis("time"))
